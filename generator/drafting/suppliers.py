"""Tells from a source's own list of requirements who supplies a library that it needs."""

import re
from collections.abc import Sequence

from generator.drafting.about import About
from generator.recipe.model import Need

# The start of a library's name, where its conda package's name does not start so.
_CONDA_STEMS = {
    "absl": "abseil",
    "iomp5": "llvmopenmp",
    "omp": "llvmopenmp",
    "z": "zlib",
    "bz2": "bzip2",
    "crypto": "openssl",
    "ssl": "openssl",
    "dnnl": "onednn",
    "tinfo": "ncurses",
    "utf8": "protobuf",
}
_SHORTEST_STEM = 3


def stated_need(library: str, sources: Sequence[About]) -> Need | None:
    """None if no source says."""
    for source in sources:
        if source.kind == "conda" and (spec := _conda_supplier(library, source.requires)):
            return Need(conda=spec, host=f"a copy of {spec.partition(' ')[0]} on the library path")
        if source.kind == "deb" and (package := _debian_supplier(library, source.requires)):
            return Need(host=f"the system's {package} package")
        if source.kind == "rpm":  # An rpm requires each library by its own name.
            return Need(host="the system, as the vendor's rpm requires")
    return None


def _conda_supplier(library: str, specs: Sequence[str]) -> str:
    """The requirement whose name has the longest start in common with the library's."""
    stem = _bare(library.partition(".")[0])
    family = re.split(r"[-_.]", library.lower().removeprefix("lib"))[0]
    by_stem: dict[str, str] = {}
    for spec in specs:
        name = spec.partition(" ")[0]
        if not name.startswith("_"):
            by_stem.setdefault(_bare(re.sub(r"^xorg-|-(base|core|libs)$", "", name)), spec)
    if stem in by_stem:
        return by_stem[stem]
    if _CONDA_STEMS.get(family) in by_stem:
        return by_stem[_CONDA_STEMS[family]]
    fitting = [
        name
        for name in by_stem
        if min(len(name), len(stem)) >= _SHORTEST_STEM
        and (stem.startswith(name) or name.startswith(stem))
    ]
    return by_stem[max(fitting, key=len)] if fitting else ""


def _debian_supplier(library: str, packages: Sequence[str]) -> str:
    """Debian names a package after its SONAME, as in libzstd1. Some hold a family of libraries."""
    name, _, number = library.partition(".so.")
    exact = [one for one in packages if _bare(one).startswith(_bare(name + number))]
    stems = {one: _bare(one).rstrip("0123456789") for one in packages}
    family = [
        one
        for one, stem in stems.items()
        if len(stem) >= _SHORTEST_STEM and _bare(name).startswith(stem)
    ]
    return next(iter(exact + family), "")


def _bare(name: str) -> str:
    return re.sub(r"^lib|[^a-z0-9]", "", name.lower())
