"""Every run tries the same examples. HYPOTHESIS_PROFILE=long tries many more, and new ones."""

import os

from hypothesis import HealthCheck, settings

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it when it is imported

common = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", common, derandomize=True, max_examples=25)
settings.register_profile("long", common, derandomize=False, max_examples=500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
