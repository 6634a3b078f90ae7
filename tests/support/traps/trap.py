"""How a fixture is declared. Its function fills `lib`, and may return more options by format."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from generator.analysis.checks import CHECKS
from tests.support import handmade

ORIGIN = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN"]
USES_ANSWER = "int answer(void); int top(void) { return answer(); }"
TRAPS = []


@dataclass(frozen=True)
class Trap:
    fill: Callable
    check: str
    cause: str
    wheel: dict | None = field(default_factory=dict)  # Options, or None if it has no such form.
    conda: dict | None = field(default_factory=dict)

    @property
    def name(self):
        return self.fill.__name__

    @property
    def is_static(self):
        return self.check in ("archive", *CHECKS)

    @property
    def time_limit(self):
        return 5 if "hangs" in self.cause else 60

    def files(self, folder, package_format, broken):
        """Write them to folder/root, and return the options for packing them."""
        lib = Path(folder, "root/lib").absolute()
        lib.mkdir(parents=True)
        more = self.fill(lib, broken) or {}
        return getattr(self, package_format) | more.get(package_format, {})

    def package(self, folder, package_format, broken):
        options = self.files(folder, package_format, broken)
        return getattr(handmade, package_format)(Path(folder, "root").absolute(), **options)


def trap(check, cause, **forms):
    return lambda fill: TRAPS.append(Trap(fill, check, cause, **forms))


def record(lib, at="sdkpack.json", **fields):
    """Give the package a record, as if sdkpack had made it."""
    usual = {"name": "trap", "version": "1.0", "variant": "default", "platform": "linux-64"}
    usual |= {"private": False, "sources": [], "needs": [], "libraries": []}
    (lib.parent / at).parent.mkdir(parents=True, exist_ok=True)
    (lib.parent / at).write_text(json.dumps(usual | fields))


def replace_bytes(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))


def segment(data, kind):
    """The place of the last program header of this kind, and its content's offset."""
    places = range(64, 64 + 56 * struct.unpack_from("<H", data, 56)[0], 56)
    at = [at for at in places if struct.unpack_from("<I", data, at)[0] == kind][-1]
    return at, struct.unpack_from("<Q", data, at + 8)[0]
