"""Tells which of an SDK's shared libraries are public, and what the others are for."""

import re
from collections.abc import Collection
from posixpath import basename

from generator.model.frameworks import in_framework
from generator.model.plan import Role
from generator.model.platforms import BinaryFormat
from generator.model.system import name_pattern
from generator.sdk.build_files import library_stem
from generator.sdk.file_kinds import is_debug_build, is_test, is_third_party
from generator.sdk.library import HASHED_NAME, Library
from generator.sdk.sdk import Sdk

# What vendors commonly ship beside their own libraries and programs.
_OTHERS_WORK = """
    libgomp* libomp* libiomp5* libgfortran* libquadmath* libz.* libssl.* libcrypto.* libtbb*
    libhwloc* libpugixml* libprotobuf* libglog* libgflags* libicu* libnuma* libdnnl* libmkl*
    libcudart* libcublas* libcudnn* libnvrtc* libnvToolsExt* tbb*.dll hwloc*.dll icu*.dll
    libstdc++* libgcc_s* protoc protoc-* protoc.exe
"""
_DEBUG_MARK = re.compile(r"([-_]debug|_d)(?=\.)|d(?=\.(dll|lib)$)")


class Roles:
    """The role of each library that gets a rule. Any other is packaged, and not offered.

    `stated` has the stems of those that the vendor's CMake and pkg-config files link. They decide,
    and only where they name none do names and places give a guess. A distribution's package
    bundles nothing well known, since it would depend on that: then `may_bundle` is false.
    """

    def __init__(
        self, sdk: Sdk, package_name: str, stated: set[str], *, may_bundle: bool, has_commands: bool
    ) -> None:
        self._sdk = sdk
        self._package_name = package_name
        self.roles: dict[Library, Role] = {}  # The main library is the first.
        self.on_request: set[Library] = set()

        libraries = [one for one in sdk.libraries if not one.is_program]
        apart = set(filter(_is_kept_apart, libraries))
        well_known = {
            one for one in libraries if may_bundle and is_well_known(one.file, package_name)
        }
        usable = self._with_one_of_each_name([one for one in libraries if _may_be_offered(one)])
        own = [one for one in usable if one not in apart | well_known]
        if has_commands:  # An SDK of programs need not have a library to link.
            self.roles |= {one: "plugin" for one in own if not _can_be_linked(one)}
            own = list(filter(_can_be_linked, own))
        elif not any(map(_can_be_linked, own)):
            # It is the SDK of a well-known library, or has nothing but what is usually a helper.
            own += [one for one in usable if one in well_known - apart]
            own = own or usable or libraries
        self.roles = self._of_own(own, stated) | self.roles
        for library in libraries:
            if library in apart | well_known and library not in own:
                self.roles[library] = "bundled"

    def with_role(self, role: Role) -> list[Library]:
        return [library for library in self.roles if self.roles[library] == role]

    def _of_own(self, own: list[Library], stated: set[str]) -> dict[Library, Role]:
        named = {one for one in own if not stated.isdisjoint(map(library_stem, one.names))}
        own = sorted(own, key=lambda one: (one not in named, self._rank_as_main(one)))
        public_folders = {one.folder for one in named}
        roles: dict[Library, Role] = {}
        for library in own:
            is_linked = self._sdk.is_linked(library)
            if library in named or library is own[0]:
                roles[library] = "library"
            elif self._is_plugin(library, own[0]) and not is_linked:
                roles[library] = "plugin"
            elif library.folder in public_folders:
                roles[library] = "library"  # A user could link it, though no file of theirs does.
                self.on_request.add(library)
            elif not (named or _lies_among_plugins(library, own[0])):
                roles[library] = "library"
            if is_debug_twin(library.file, self._sdk.contents.file_names):
                self.on_request.add(library)
        return roles

    def _with_one_of_each_name(self, libraries: list[Library]) -> list[Library]:
        """Deeper in a tree there may be a copy of a library, or a build of it for some CPUs."""
        chosen = set()
        for library in libraries:
            name = basename(library.file)
            namesakes = [one for one in self._sdk.named(name) if _may_be_offered(one)]
            if library.folder == min(namesakes, key=lambda one: one.file.count("/")).folder:
                chosen.add(library)
        return [library for library in libraries if library in chosen]

    def _rank_as_main(self, library: Library) -> tuple[int, ...]:
        """A sort key that puts the likeliest main library first."""
        own, packages = _bare(basename(library.file)), _bare(self._package_name)
        return (
            is_debug_twin(library.file, self._sdk.contents.file_names),
            "plugin" in library.file.lower(),
            not _can_be_linked(library),
            library.file.count("/"),
            own != packages,
            not packages.startswith(own),
            -library.member.size,
        )

    def _is_plugin(self, library: Library, main: Library) -> bool:
        """Whether the SDK names it, it lies where plugins do, or no program could link it."""
        if any(self._sdk.spelled_names.is_in_code(name, library) for name in library.file_names):
            return True
        if _lies_among_plugins(library, main):
            return True
        if library.binary.format == BinaryFormat.PE:
            return False
        return not (_can_be_linked(library) and library.soname in library.file_names)


def is_well_known(path: str, package_name: str) -> bool:
    """Whether a binary has the name of another project's, which vendors often ship."""
    name = basename(path)
    is_the_sdk = _bare(name).startswith(_bare(package_name))
    return bool(name_pattern(_OTHERS_WORK).match(name)) and not is_the_sdk


def is_debug_twin(path: str, names: Collection[str]) -> bool:
    """Whether a library is the debug build of another, which has one of these file names."""
    release_name = _DEBUG_MARK.sub("", basename(path), count=1)
    return release_name != basename(path) and release_name in names


def _may_be_offered(library: Library) -> bool:
    return not (is_test(library.file) or is_debug_build(library.file) or library.is_for_some_cpus)


def _is_kept_apart(library: Library) -> bool:
    """Whether the vendor has marked it as another's work."""
    return is_third_party(library.file) or bool(HASHED_NAME.search(basename(library.file)))


def _lies_among_plugins(library: Library, main: Library) -> bool:
    if library.folder == main.folder:
        return False
    return library.folder.startswith(main.folder + "/") or "plugin" in library.folder.lower()


def _can_be_linked(library: Library) -> bool:
    """Whether it has a name that a linker looks for."""
    is_framework = in_framework(library.file) is not None
    is_dll = library.binary.format == BinaryFormat.PE
    return is_dll or is_framework or basename(library.file).startswith("lib")


def _bare(name: str) -> str:
    """A file's or a package's name, without what differs between the two."""
    return re.sub(r"^lib|[-_]|\..*", "", name.lower())
