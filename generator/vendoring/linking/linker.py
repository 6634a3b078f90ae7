"""Works out how each binary must be linked, so that it finds its own needs."""

from collections import defaultdict
from posixpath import basename, dirname

from msgspec import Struct

from generator.analysis.drivers import hosts_name
from generator.analysis.loader import from_origin
from generator.analysis.underlinking import forgot_libm, may_be_underlinked, missing_parts
from generator.model.floors import FloorKind
from generator.model.frameworks import in_framework
from generator.model.glibc import LIBM
from generator.model.plan import Plan, provider_of
from generator.model.platforms import BinaryFormat
from generator.model.steps import Changes, Rename
from generator.model.system import APPLE_SYSTEM_FOLDERS
from generator.sdk.library import Library
from generator.vendoring.linking.opening import folders_opened_from
from generator.vendoring.linking.rpaths import Rpaths
from generator.vendoring.placing.layout import Layout, PlacedBinary


class _Route(Struct, frozen=True):
    """How a binary is to reach a library: a folder to search, and the name to ask for."""

    folder: str  # Empty if no search path is needed.
    asked_as: str


class Linker:
    """The SDK's model says which library a need means. This says how to reach it as packaged."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._plan = plan
        self._layout = layout
        self._sdk = layout.sdk
        self._is_macho = plan.platform.binary_format == BinaryFormat.MACHO
        self._rpaths = Rpaths(plan, layout)
        self._by_path: dict[str, PlacedBinary] = {}
        self._by_library: dict[Library, PlacedBinary] = {}
        for placed in layout.binaries:  # A library comes after any copies that were made of it.
            self._by_path |= dict.fromkeys((placed.path, *placed.links), placed)
            self._by_library[placed.library] = placed
        self._opened_folders = folders_opened_from(plan, layout)
        self._unstated_needs: dict[str, list[str]] = defaultdict(list)
        for need in plan.needs:
            for user in layout.named(need.linked_by):
                self._unstated_needs[user].append(need.library)

    def changes(self, placed: PlacedBinary) -> Changes:
        """What must change in the way that this binary is linked."""
        binary = placed.binary
        to_search = set(self._opened_folders[placed.path])
        renames = []
        for needed in dict.fromkeys((*binary.needed, *binary.optional)):
            if route := self._route(needed, placed):
                to_search.add(route.folder)
                if route.asked_as != needed:
                    renames.append(Rename(needed, route.asked_as))
        added = []
        already_linked = {basename(name) for name in binary.needed} | placed.aliases
        for needed in self._unstated_needs[placed.path]:
            if needed not in already_linked:
                route = self._route(needed, placed) or _Route("", self._spelled(needed))
                to_search.add(route.folder)
                added.append(route.asked_as)
        soname = self._soname(placed)
        return Changes(
            rpath=self._rpaths.rpath_for(placed, to_search - {""}),
            soname="" if soname == binary.soname else soname,
            rename_needed=tuple(renames),
            add_needed=(*added, *self._glibc_parts(placed)),
            interpreter=self._interpreter(placed),
        )

    def _glibc_parts(self, placed: PlacedBinary) -> list[str]:
        """The parts of glibc that a binary uses without linking them."""
        binary = placed.binary
        if self._plan.platform.floor_kind != FloorKind.GLIBC or placed.pick.must_keep_bytes:
            return []  # A higher floor does less harm than an edit that voids a checksum.
        may_lack_libm = placed.rule.role == "library" and LIBM not in binary.needed
        if not (may_lack_libm or may_be_underlinked(binary)):
            return []
        process = [library.binary for library in self._sdk.loaded_with([placed.library])]
        parts = sorted(missing_parts(binary, process))
        # Any other library gets libm from its users, but a public one is loaded by itself.
        return [*parts, LIBM] if may_lack_libm and forgot_libm(binary, process) else parts

    def _interpreter(self, placed: PlacedBinary) -> str:
        """The system's loader, for a program that names the vendor's own copy of it."""
        named, usual = placed.binary.interpreter, self._plan.platform.interpreter
        is_a_copy = basename(named) == basename(usual) or basename(named).startswith("ld-lsb")
        # A loader works only with its own libc.
        has_own_libc = self._sdk.named("libc.so.6") or self._sdk.named("libc.so")
        if placed.binary.kind != "program" or has_own_libc:
            return ""
        return usual if is_a_copy and named != usual else ""

    def _spelled(self, name: str) -> str:
        """A library's name as another binary asks for it."""
        return f"@rpath/{name}" if self._is_macho else name

    def _soname(self, placed: PlacedBinary) -> str:
        """Without a plain SONAME, whatever links against a library records a path instead."""
        binary = placed.binary
        if placed.new_soname:
            return placed.new_soname
        if binary.kind != "library":
            return ""
        if in_framework(placed.path) and (stated := in_framework(binary.soname)):
            return stated.install_name
        # Only a linker reads an install name, so that of a private library does no harm.
        is_a_path = "/" in binary.soname and not self._is_macho
        if placed.rule.role == "library" or is_a_path:
            return self._spelled(basename(binary.soname) or placed.name)
        return ""

    def _route(self, needed: str, user: PlacedBinary) -> _Route | None:
        """None leaves the library to the system or to the host."""
        if found := self._sdk.resolve(needed, user.library):
            library = self._by_path.get(found.path) or self._by_library[found.library]
            own_route = self._own_route(needed, user, found.path)
            if own_route and self._answers_at(library, found.path):
                return own_route
            return self._route_to(library, basename(needed))
        if hosts_name(needed) != needed and self._plan.platform.has_rpath:
            return _Route("", hosts_name(needed))
        provider = provider_of(needed, self._plan.needs)
        is_systems = self._is_macho and needed.startswith(APPLE_SYSTEM_FOLDERS)
        if provider and provider.folder and not is_systems:
            return _Route(provider.folder, self._spelled(basename(needed)))
        return None

    def _own_route(self, needed: str, user: PlacedBinary, path: str) -> _Route | None:
        """The vendor's own way to the library at this path."""
        if self._sdk.loader.is_searched_for(needed):
            folder = path.removesuffix("/" + needed.removeprefix("@rpath/"))
            return _Route(folder, needed) if folder != path else None
        return _Route("", needed) if from_origin(needed, user.path) == path else None

    def _route_to(self, library: PlacedBinary, name: str) -> _Route:
        if framework := in_framework(library.path):
            return _Route(framework.folder, framework.install_name)
        folder = dirname(library.path)
        has_that_name = self._answers_at(library, f"{folder}/{name}")
        return _Route(folder, self._spelled(name if has_that_name else library.name))

    def _answers_at(self, library: PlacedBinary, path: str) -> bool:
        """Whether a binary that is linked to the library can get it through this path."""
        if path == library.path:
            return True
        # Through a link in another folder, the library would take that folder for its own.
        if path not in library.links or dirname(path) != dirname(library.path):
            return False
        if self._plan.holds_links:
            return True
        # A stand-in has no symbol versions, and its name is not private.
        can_forward = not (library.binary.versions_defined or library.new_soname)
        return can_forward and not self._layout.entries[path].for_linker
