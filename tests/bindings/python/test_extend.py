"""An op that C code registers is a function of the package."""

import os
import shlex
import subprocess
from pathlib import Path

from gates import run

HERE = Path(__file__).resolve().parent


def test_a_registered_op_is_a_function(tmp_path):
    plugin = str(tmp_path / "plugin.so")
    flags = "-shared", "-fPIC", f"-I{HERE.parents[2] / 'include'}", "-o", plugin
    subprocess.run(
        [*shlex.split(os.environ.get("CC", "cc")), *flags, HERE / "plugin.c"], check=True
    )
    result = run(f"""
        import ctypes, tarry

        print(hasattr(tarry, "stretch"))
        ctypes.CDLL(tarry._core.__file__, ctypes.RTLD_GLOBAL)
        register = ctypes.CDLL({plugin!r}).register_stretch
        register.restype = ctypes.c_void_p
        assert register() is None
        print(tarry.stretch([1.0, 2.0]), tarry.stretch(tarry.ones(1), factor=5))
        print(tarry.stretch.__doc__.splitlines()[0])
        try:
            tarry.stretch([1])
        except ValueError as error:
            print(error)
    """)
    assert result.stdout.splitlines() == [
        "False",
        "[2. 4.] [5.]",
        "Multiplies by a factor.",
        "stretch: it takes only float64",
    ]
