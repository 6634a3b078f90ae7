"""Each file can be created under its name, on the system that the package is for."""

import json
import re
from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.simulation import LoadSimulation
from generator.model.plan import Format
from generator.model.platforms import OS

_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?", re.I)
_LONGEST_PATH = 259  # MAX_PATH, without the final NUL. Longer ones are off by default.
# The shortest place that a package can be installed to, and a usual one.
_SHORTEST_PLACES = {Format.WHEEL: r"C:\e\Lib\site-packages", Format.CONDA: r"C:\e"}
_USUAL_PLACES = {
    Format.WHEEL: r"C:\Users\name\AppData\Local\Programs\Python\Python313\Lib\site-packages",
    Format.CONDA: r"C:\Users\name\AppData\Local\miniforge3\envs\project",
}


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find the paths that an installer could not create, or would write over each other."""
    contents = simulation.contents
    if contents.platform.disks_ignore_case:
        yield from _case_twins(contents)
    if contents.platform.os != OS.WINDOWS or not contents.files:
        return
    for path in contents.files:
        if fault := windows_fault(path) or _length_fault(path, _SHORTEST_PLACES[contents.format]):
            yield Finding(path, f"{fault}. {_way_out(contents, path)}")
    longest = max(contents.files, key=_length)
    if fault := _length_fault(longest, _USUAL_PLACES[contents.format]):
        yield Finding(longest, f"{fault}, unless long paths are enabled.", "note")


def windows_fault(path: str) -> str:
    """Why Windows cannot create a path, if one of its names is the cause."""
    if found := _FORBIDDEN.search(path):
        return f"Windows allows no {found[0]!r} in a name"
    for name in path.split("/"):
        if found := _DEVICE.fullmatch(name):
            return f"Windows keeps the name {found[1].upper()} for a device, with any suffix"
        if name.endswith((".", " ")):
            return f"Windows drops the dot or the space at the end of {name!r}"
    return ""


def _length_fault(path: str, place: str) -> str:
    excess = _length(f"{place}/{path}") - _LONGEST_PATH
    return f"under {place} its path is too long for Windows, by {excess}" if excess > 0 else ""


def _length(path: str) -> int:
    """Windows counts in UTF-16."""
    return len(path.encode("utf-16-le", "surrogatepass")) // 2


def _case_twins(contents: PackageContents) -> Iterator[Finding]:
    """Two folders that differ by case only become one, which loses nothing."""
    spellings: dict[str, str] = {}
    for path in contents.files:
        folder = path
        while (folder := folder.rpartition("/")[0]) and folder.lower() not in spellings:
            spellings[folder.lower()] = folder
    for path in sorted(contents.files):
        first = spellings.setdefault(path.lower(), path)
        if first != path:
            fault = f"it differs from {first} only by letter case, which this system ignores"
            yield Finding(path, f"{fault}. {_way_out(contents, path)}")


def _way_out(contents: PackageContents, path: str) -> str:
    if path not in contents.origins:
        return "Leave it out, or rename it."
    source, original = contents.origins[path]
    match = json.dumps(re.sub(r"[*{},]", "?", original), ensure_ascii=False)
    return (
        "To leave it out, put this before the other rules:\n"
        f'    [[files]]\n    source = "{source}"\n    match = {match}\n    role = "skip"'
    )
