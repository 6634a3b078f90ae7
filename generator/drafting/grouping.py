"""Opens the sources that `init` is given, and works out which of them make each platform's tree."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.contents import PackageContents, contents_by_platform, vendors_contents
from generator.archives.inputs import LAYOUT_FOLDERS, Input, open_input, system_input
from generator.archives.merging import merge
from generator.archives.reader import MAX_NESTING
from generator.archives.tree import Scratch, Tree, follow
from generator.base.errors import UsageError, some
from generator.base.progress import log
from generator.drafting.rules import literal
from generator.drafting.sources import as_found
from generator.model.plan import Source
from generator.model.platforms import PLATFORMS, Platform, platforms_tagged
from generator.sdk.about import about
from generator.sdk.file_kinds import HEADER_SUFFIXES
from generator.sdk.sysroots import sysroots_in

_ARCHIVE_NAME = re.compile(r"\.(tar(\.\w+)?|t[gbx]z2?|zip|deb|rpm|run|whl|conda)$", re.IGNORECASE)
_SMALLEST_INSTALLER = 1 << 14  # A script that is smaller holds no SDK.
_MOST_INNER_ARCHIVES = 32
# These lie in the system's own folders, wherever the rest of a package does.
_NOT_OF_THE_TREE = re.compile(
    r"etc/|var/|usr/share/(doc|man|licenses|lintian|applications|icons|pixmaps)/"
)
_PLATFORM_BY_ARCHITECTURE = {
    "amd64": "linux-64",
    "x86_64": "linux-64",
    "arm64": "linux-aarch64",
    "aarch64": "linux-aarch64",
}
_USUAL_PLATFORMS = ("linux-64", "linux-aarch64", "osx-64", "osx-arm64", "win-64")


class Delivery(Struct, frozen=True, eq=False):
    """One opened source, with its contents for each platform that it has binaries for."""

    opened: Input
    contents: dict[Platform, PackageContents]

    @property
    def has_headers(self) -> bool:
        return any(path.endswith(HEADER_SUFFIXES) for path in self.opened.tree)


class PlatformTree(Struct, frozen=True):
    """All the files for one platform."""

    opened: Input  # Its `parts` are the sources, if there are several.
    contents: PackageContents


def open_deliveries(source: Source, file: Path, scratch: Scratch) -> Iterator[Delivery]:
    """The source itself. Or if it holds nothing to package but archives, each of those."""
    opened = open_input(source, file, scratch)
    opened = replace(opened, source=as_found(source, opened.archive))
    delivery = Delivery(opened, _claimed(_by_platform(opened.tree), opened.source))
    inner = []
    if not delivery.contents and not delivery.has_headers:
        inner = _inner_archives(opened)
    elif unopened := [
        path for path in opened.tree if "/" not in path and _ARCHIVE_NAME.search(path)
    ]:
        log.warning("Not opening %s. If the SDK is in there, name it with `inner`.", some(unopened))
    if not inner or len(source.inner) == MAX_NESTING:
        yield delivery
        return
    for path in inner:
        inner_source = replace(opened.source, inner=(*source.inner, literal(path)))
        for found in open_deliveries(inner_source, file, scratch):
            if found.contents or found.has_headers or found.opened.archive.is_system_package:
                yield found
            else:
                log.info("Leaving out %s, which holds no binary and no header", path)


def trees_by_platform(deliveries: Sequence[Delivery]) -> Iterator[PlatformTree]:
    """A source with no binary, such as one of headers, joins every platform's tree."""
    platforms_of = {one: _platforms(one, is_alone=len(deliveries) == 1) for one in deliveries}
    platforms = dict.fromkeys(platform for found in platforms_of.values() for platform in found)
    _require_one_release(deliveries)
    for platform in platforms or _platforms_of_headers(deliveries):
        own = [one for one in deliveries if platform in platforms_of[one]]
        own.sort(key=lambda one: not one.contents[platform].shared_libraries())
        architecture = _architecture(own[0]) if own else ""
        shared = [one for one in deliveries if not platforms_of[one] and _suits(one, architecture)]
        yield _tree([*own, *shared], platform)


def _platforms_of_headers(deliveries: Sequence[Delivery]) -> list[Platform]:
    """A system package may say that its headers are for one CPU."""
    stated = {_PLATFORM_BY_ARCHITECTURE.get(_architecture(one)) for one in deliveries}
    return [PLATFORMS[name] for name in sorted(filter(None, stated)) or _USUAL_PLATFORMS]


def _require_one_release(deliveries: Sequence[Delivery]) -> None:
    """Some of a distribution's packages have versions of their own, so that is only a warning."""
    first_by_name: dict[tuple[str, str], Input] = {}
    for delivery in deliveries:
        opened = delivery.opened
        if name := (opened.archive.control or {}).get("Package"):
            first = first_by_name.setdefault((name, _architecture(delivery)), opened)
            if first is not opened:
                raise UsageError(f"{_label(first)} and {_label(opened)} are both {name}. Give one.")
    versions = {about(delivery.opened.archive).version for delivery in deliveries} - {""}
    if len(versions) > 1:
        log.warning("These sources are of different versions: %s", ", ".join(sorted(versions)))


def _label(opened: Input) -> str:
    return ": ".join([opened.label, *opened.source.inner])


def _require_runtime(opened: Input, contents: PackageContents) -> None:
    """A -dev package has links to libraries that another package holds."""
    links = [path for path in opened.tree if path.endswith(".so") and not follow(opened.tree, path)]
    if not links:
        return
    names = some(map(posixpath.basename, links))
    message = f"{opened.label}: no source holds the library behind {names}."
    if not contents.shared_libraries():
        raise UsageError(f"{message} Give the runtime package too.")
    log.warning("%s To package that, give its runtime package too.", message)


def _inner_archives(opened: Input) -> list[str]:
    paths = [
        opened.place_of(path).path
        for path, member in sorted(opened.tree.items())
        if member.link is None
        and (
            _ARCHIVE_NAME.search(path)
            or (member.size > _SMALLEST_INSTALLER and _is_installer(member.head(1 << 20)))
        )
    ]
    if len(paths) > _MOST_INNER_ARCHIVES:
        raise UsageError(
            f"{opened.label}: it holds {len(paths)} archives, and `init` opens at most "
            f"{_MOST_INNER_ARCHIVES}. Unpack it, and give the ones that you want."
        )
    return paths


def _is_installer(head: bytes) -> bool:
    return head.startswith(b"#!") and b"\0" in head


def _by_platform(files: Tree) -> list[PackageContents]:
    """A toolchain is for the platforms that its own programs run on, and not for its targets."""
    in_sysroots = tuple(f"{folder}/" for folder in sysroots_in(files))
    if not in_sysroots:
        return contents_by_platform(files)
    own = {path: member for path, member in files.items() if not path.startswith(in_sysroots)}
    return [
        replace(contents, files=files)
        for contents in contents_by_platform(own)
        if any(binary.kind == "program" for binary in contents.binaries.values())
    ]


def _claimed(found: list[PackageContents], source: Source) -> dict[Platform, PackageContents]:
    """Wheels have been published with other platforms' libraries left in them."""
    claimed = {platform.name for platform in platforms_tagged(source.tag.rpartition("-")[2])}
    claimed.add(source.tag)  # A conda package's is its platform's name.
    found = [contents for contents in found if contents.platform.name in claimed] or found
    return {contents.platform: contents for contents in found}


def _platforms(delivery: Delivery, *, is_alone: bool) -> list[Platform]:
    """A stray program must not get a source merged into another platform's."""
    with_libraries = [
        platform
        for platform, contents in delivery.contents.items()
        if any(binary.kind != "program" for binary in contents.binaries.values())
    ]
    return with_libraries if with_libraries and not is_alone else list(delivery.contents)


def _architecture(delivery: Delivery) -> str:
    return (delivery.opened.archive.control or {}).get("Architecture", "")


def _suits(delivery: Delivery, architecture: str) -> bool:
    """A -dev package may have no binary, and yet be for one architecture."""
    return not architecture or _architecture(delivery) in ("", "all", "noarch", architecture)


def _tree(deliveries: list[Delivery], platform: Platform) -> PlatformTree:
    first, *others = (delivery.opened for delivery in deliveries)
    if first.archive.is_system_package:
        root = _system_root([first, *others])
        first = system_input(replace(first.source, root=root), first.archive, first.sha256, root)
    elif not others:
        contents = deliveries[0].contents.get(platform)
        return PlatformTree(first, contents or vendors_contents(first.tree, platform, {}))
    opened = merge(first, _as_parts(others, first.source.name)) if others else first
    found = {contents.platform: contents for contents in _by_platform(opened.tree)}
    contents = found.get(platform) or vendors_contents(opened.tree, platform, {})
    if others and (clashes := sorted(opened.ambiguous & contents.binaries.keys())):
        holders = [_label(part) for part in opened.parts if clashes[0] in part.tree]
        raise UsageError(
            f"{' and '.join(holders)} are for {platform.name}, and each has its own {clashes[0]}. "
            "Draft from one. If the other is a variant, add it to the recipe."
        )
    if first.archive.is_system_package:
        _require_runtime(opened, contents)
    if lost := sorted(opened.ambiguous - contents.binaries.keys()):
        log.warning("The draft skips %s, since %s", some(lost), opened.clash_at(lost[0]))
    return PlatformTree(opened, contents)


def _as_parts(inputs: list[Input], first_name: str) -> list[Input]:
    """Each gets a name that says what it is."""
    parts, names = [], {first_name}
    for number, opened in enumerate(inputs, 2):
        package = (opened.archive.control or {}).get("Package") or about(opened.archive).name
        has_headers = any(path.endswith(HEADER_SUFFIXES) for path in opened.tree)
        name = "dev" if has_headers else re.sub(r"[^a-z0-9]+", "-", package.lower()).strip("-")
        if not name or name in names:
            name = f"part{number}"
        names.add(name)
        source = replace(opened.source, name=name, layout="roles", merge_into=first_name)
        parts.append(replace(opened, source=source))
    return parts


def _system_root(inputs: list[Input]) -> str:
    """The folder that system packages install to, such as opt/vendor. By default it is usr."""
    folders = [
        posixpath.dirname(path)
        for opened in inputs
        if opened.archive.is_system_package
        for path, member in opened.archive.files.items()
        if member.link is None and not _NOT_OF_THE_TREE.match(path)
    ]
    names = []
    for name in posixpath.commonpath(folders or [""]).split("/"):
        if name in LAYOUT_FOLDERS:
            break
        names.append(name)
    return "/".join(names) or "usr"
