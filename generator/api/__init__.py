"""One function for each command. They log to the `sdkpack` logger, and never print.

Each is imported on first use, so that no command pays for another's libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from generator.vendoring.errors import SdkpackError, UsageError

if TYPE_CHECKING:
    from generator.api.building import build
    from generator.api.checking import inspect, verify
    from generator.api.listing import list_cells
    from generator.api.locking import lock
    from generator.api.rendering import render

_MODULES = {
    "build": "building",
    "inspect": "checking",
    "verify": "checking",
    "list_cells": "listing",
    "lock": "locking",
    "render": "rendering",
}

__all__ = [
    "SdkpackError",
    "UsageError",
    "build",
    "inspect",
    "list_cells",
    "lock",
    "render",
    "verify",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
