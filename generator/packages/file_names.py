"""What a package's file name says. It is read leniently, as installers read it."""

from typing import NamedTuple

from packaging.utils import canonicalize_name

from generator.model.plan import Format

SUFFIXES = (".whl", ".conda", ".tar.bz2")


class FileName(NamedTuple):
    format: Format
    name: str  # A wheel's has `_` for `-`.
    version: str
    build: str  # A wheel's build tag, if it has one, or conda's build string.
    tag: str = ""  # A wheel's, as PYTHON-ABI-PLATFORM.

    @property
    def project(self) -> str:
        """The name in the form in which names are compared."""
        return canonicalize_name(self.name)

    @property
    def platform_tags(self) -> str:
        return self.tag.rpartition("-")[2]


def parse_file_name(text: str) -> FileName | None:
    """None if no package can have this file name."""
    if text.endswith(".whl"):
        fields = text.removesuffix(".whl").split("-")
        if len(fields) not in (5, 6):
            return None
        build = fields[2] if len(fields) == 6 else ""
        return FileName(Format.WHEEL, fields[0], fields[1], build, "-".join(fields[-3:]))
    fields = text.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    if not text.endswith(SUFFIXES) or len(fields) != 3:
        return None
    return FileName(Format.CONDA, *fields)
