"""Settings that come from environment variables."""

import os
import re

from generator.base.errors import UsageError


def seconds_setting(variable: str) -> float:
    """The number of seconds in an environment variable, or 0 if it is not set."""
    text = os.environ.get(variable) or "0"
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise UsageError(f"{variable} is {text!r}. Set it to a number of seconds.")
    return float(text)


def timeout() -> float:
    """How many seconds a server may stay silent."""
    return seconds_setting("SDKPACK_TIMEOUT") or 30
