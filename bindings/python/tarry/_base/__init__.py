"""What does not need the C half: dtypes, devices and exceptions."""

from tarry._base import device, dtypes, errors, foreign

__all__ = ["device", "dtypes", "errors", "foreign"]
