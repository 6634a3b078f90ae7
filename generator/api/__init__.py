"""One function for each command. They log to the `sdkpack` logger, and never print.

Each is imported on first use, so that no command pays for another's libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from generator.base.errors import SdkpackError, UsageError

if TYPE_CHECKING:
    from generator.api.building import build, dry_run
    from generator.api.checking import inspect, verify
    from generator.api.comparing import diff
    from generator.api.drafting import init
    from generator.api.feedstocks import feedstock
    from generator.api.folders import published, yank
    from generator.api.housekeeping import cache, schema
    from generator.api.listing import list_cells
    from generator.api.locking import lock
    from generator.api.publishing import publish
    from generator.api.rendering import render
    from generator.api.updating import update
    from generator.api.workflows import workflow

_MODULES = {
    "build": "building",
    "dry_run": "building",
    "inspect": "checking",
    "verify": "checking",
    "init": "drafting",
    "feedstock": "feedstocks",
    "cache": "housekeeping",
    "schema": "housekeeping",
    "list_cells": "listing",
    "lock": "locking",
    "publish": "publishing",
    "published": "folders",
    "yank": "folders",
    "diff": "comparing",
    "update": "updating",
    "render": "rendering",
    "workflow": "workflows",
}

__all__ = [
    "SdkpackError",
    "UsageError",
    "build",
    "cache",
    "diff",
    "dry_run",
    "feedstock",
    "init",
    "inspect",
    "list_cells",
    "lock",
    "publish",
    "published",
    "render",
    "schema",
    "update",
    "verify",
    "workflow",
    "yank",
]


def __getattr__(name: str) -> object:
    """Import a function's module when the function is first asked for."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
