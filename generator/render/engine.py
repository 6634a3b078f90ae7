"""The engine as one zip file, for a rendered folder that works out its own steps."""

import io
import zipfile
from collections.abc import Iterable
from functools import cache

from generator.archives.tree import Member
from generator.base import resources
from generator.model import tools
from generator.model.plan import Source

# `generator.standalone` and the packages that it imports from.
ENGINE_PACKAGES = (
    "base",
    "model",
    "archives",
    "binaries",
    "analysis",
    "sdk",
    "probes",
    "vendoring",
    "sources",
    "pack",
    "standalone",
)


@cache
def engine_zip() -> Member:
    """The same sources give the same bytes: the entries have no dates, and are not compressed."""
    modules = [resources.PACKAGE / "__init__.py"]
    for package in ENGINE_PACKAGES:
        modules += (resources.PACKAGE / package).rglob("*.py")
    by_name = {path.relative_to(resources.PACKAGE.parent).as_posix(): path for path in modules}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, path in sorted(by_name.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, whichever system is rendering.
            archive.writestr(entry, path.read_text(encoding="utf-8"))
    return Member.of(buffer.getvalue())


def download_tools(sources: Iterable[Source], *, bundles: bool = False) -> list[tools.Tool]:
    """What the engine needs in order to download these sources, and any that it bundles."""
    kinds = {source.kind for source in sources}
    needed = []
    if "url" in kinds:
        needed.append(tools.REQUESTS)
    if "pypi" in kinds:
        needed.append(tools.PIP)
    if "conda" in kinds or bundles:
        needed += [tools.RATTLER, tools.PLATFORMDIRS, tools.PYYAML]
    return needed
