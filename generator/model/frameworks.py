"""Apple's frameworks: folders named NAME.framework, which hold a library with its headers."""

import re
from typing import NamedTuple

SUFFIX = ".framework"
_PATH = re.compile(r"((?P<folder>.*)/)?(?P<name>[^/]+)\.framework/(?P<inside>.+)")


class InFramework(NamedTuple):
    """A path, divided at the innermost framework that it lies in."""

    folder: str  # Compilers and loaders search the folder that holds the framework.
    name: str
    inside: str

    @property
    def bundle(self) -> str:
        return f"{self.folder}/{self.name}{SUFFIX}"

    @property
    def install_name(self) -> str:
        return f"@rpath/{self.name}{SUFFIX}/{self.inside}"


def in_framework(path: str) -> InFramework | None:
    found = _PATH.fullmatch(path)
    return InFramework(found["folder"] or "", found["name"], found["inside"]) if found else None
