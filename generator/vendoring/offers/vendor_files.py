"""Lets CMake and pkg-config find the vendor's own files, under the vendor's names."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from posixpath import basename, dirname

from msgspec import Struct

from generator.archives.tree import relative_path
from generator.model.plan import Format, Plan
from generator.model.steps import Write
from generator.sdk.build_files import is_only_for_bundled, library_stem
from generator.sdk.file_kinds import cmake_package_name, is_build_file, is_example
from generator.vendoring.folders import folders
from generator.vendoring.offers.interface import Interface
from generator.vendoring.paths.relocation import Relocator
from generator.vendoring.placing.layout import Layout

_VERSION_ENDINGS = ("Version.cmake", "-version.cmake")
_LIBS_LINE = re.compile(r"^Libs\s*:[^\r\n]*", re.MULTILINE)
_CFLAGS_LINE = re.compile(r"^Cflags\s*:[^\r\n]*", re.MULTILINE)
_SYSTEM_PREFIX = re.compile(rb"^\w+\s*=\s*/usr\b", re.MULTILINE)
_REQUIRES_LINE = re.compile(r"^Requires(\.private)?\s*:(?:\\\r?\n|[^\r\n#])*", re.MULTILINE)
_REQUIREMENT = re.compile(r"(?P<name>[^\s,<>=!]+)(?P<versions>\s*[<>=!]+\s*[^\s,]+)?")
_FIND_COMMAND = re.compile(
    r"^(?P<indent>[ \t]*)find_(dependency|package(?=\s*\([^()]*\sREQUIRED\b))\s*"
    r"\(\s*(?P<name>[\w.+-]+)(?P<options>[^()]*)\)",
    re.MULTILINE | re.IGNORECASE,
)
_EMPTY_TARGET = """
{indent}if(NOT {name}_FOUND AND NOT TARGET {target})
{indent}  add_library({target} INTERFACE IMPORTED)
{indent}endif()"""


class CMakePackage(Struct, frozen=True):
    """A package that `find_package` knows by its config file."""

    name: str
    config: str  # Its path in the package, like `version`.
    version: str


def cmake_text(text: str) -> str:
    """Text for the inside of CMake's quotes."""
    return re.sub(r'([\\"$;])', r"\\\1", text)


def forwarding(package: CMakePackage, path: str, folder: str) -> str:
    """CMake commands that run one of a vendor's files from another folder."""
    there = f"${{CMAKE_CURRENT_LIST_DIR}}/{cmake_text(relative_path(dirname(path), folder))}"
    variable = "_sdk_folder" if path == package.version else f"{package.name}_DIR"
    return (
        f'get_filename_component({variable} "{there}" ABSOLUTE)\n'
        f'include("${{{variable}}}/{basename(path)}")\n'
    )


class VendorFiles:
    """The CMake and pkg-config files of a layout. Those of bundled libraries stay private."""

    def __init__(
        self, plan: Plan, layout: Layout, relocator: Relocator, interface: Interface
    ) -> None:
        self._interface = interface
        self._plan = plan
        self._layout = layout
        self._relocator = relocator
        self._lib = folders(plan).static
        files = [
            path
            for path, entry in layout.entries.items()
            if is_build_file(path)
            and not (entry.link and path.endswith(".cmake"))
            and not is_example(entry.pick.path)
        ]
        self._files = sorted(files, key=lambda path: (path.count("/"), path))
        self._stems: dict[str, set[str]] = {"library": set(), "bundled": set()}
        for placed in layout.binaries:
            if placed.rule.role in self._stems:
                self._stems[placed.rule.role].update(map(library_stem, placed.aliases))
        self.cmake_packages = {one.name.lower(): one for one in self._cmake_packages()[::-1]}

    def writes(self) -> list[Write]:
        return [*self._cmake_forwarders(), *self._cmake_for_wheel(), *self._pkg_config_files()]

    def _cmake_packages(self) -> list[CMakePackage]:
        packages = []
        for path in self._files:
            name = cmake_package_name(path)
            if not name:
                continue
            start = f"{dirname(path)}/{name}".lower()
            if self._is_offered(
                [other for other in self._files if other.lower().startswith(start)]
            ):
                versions = [path.removesuffix(".cmake") + ending for ending in _VERSION_ENDINGS]
                version = next(filter(self._layout.entries.__contains__, versions), "")
                packages.append(CMakePackage(name, path, version))
        return packages

    def _is_offered(self, paths: list[str]) -> bool:
        """Whether these files describe the SDK itself, and not only something that it bundles."""
        texts = []
        for path in paths:
            pick = self._layout.entries[path].pick
            if pick.rule.third_party:
                return False
            texts.append(pick.member.read().decode(errors="replace"))
        return not is_only_for_bundled("\n".join(texts), self._stems)

    def _cmake_forwarders(self) -> Iterator[Write]:
        """CMake looks in each folder that starts with the name, so no other package has these."""
        for lowercase, package in sorted(self.cmake_packages.items()):
            is_ours = lowercase == self._plan.sdk  # The package's own config file runs that one.
            is_in_reach = package.config.lower().startswith(
                f"{self._lib}/cmake/{lowercase}".lower()
            )
            if is_ours or is_in_reach:
                continue
            folder = f"{self._lib}/cmake/{package.name}-{self._plan.name}"
            for path in filter(None, (package.config, package.version)):
                text = forwarding(package, path, folder)
                yield Write(f"{folder}/{basename(path)}", text.encode(), reason=f"runs {path}")

    def _cmake_for_wheel(self) -> Iterator[Write]:
        """No installer brings the other packages that a vendor's CMake files insist on.

        A shared library finds its own needs, so those packages are used only if they are there.
        """
        if self._plan.format != Format.WHEEL:
            return
        folders = {dirname(package.config) for package in self.cmake_packages.values()}
        paths = [path for path in self._files if dirname(path) in folders]
        texts = {path: self._relocator.build_file(path, at=path) for path in paths}
        targets = sorted(set(re.findall(r"[\w.+-]+::[\w.+-]+", " ".join(texts.values()))))
        at_hand = {
            name.lower() for name in (*map(cmake_package_name, self._files), *self._plan.uses)
        }

        def made_optional(command: re.Match[str]) -> str:
            indent, name = command["indent"], command["name"]
            if name.lower() in at_hand:
                return command[0]
            options = re.sub(r"\s+QUIET\b", "", command["options"]).rstrip()
            # REQUIRED may be followed by components.
            options = re.sub(r"\s+REQUIRED(\s+COMPONENTS)?\b", " COMPONENTS", options)
            text = f"{indent}find_package({name}{options.removesuffix(' COMPONENTS')} QUIET)"
            for target in targets:
                if target.lower().startswith(f"{name.lower()}::"):
                    text += _EMPTY_TARGET.format(indent=indent, name=name, target=target)
            return text

        for path, text in texts.items():
            if (mended := _FIND_COMMAND.sub(made_optional, text)) != text:
                reason = "is the vendor's, with the packages that it seeks made optional"
                yield Write(path, mended.encode(errors="surrogateescape"), reason=reason)

    def _pkg_config_files(self) -> Iterator[Write]:
        """A private file that an offered one requires is offered too, under a private name."""
        paths = {
            basename(path).removesuffix(".pc"): path
            for path in reversed(self._files)
            if path.endswith(".pc")
        }
        offered = sorted(name for name, path in paths.items() if self._is_offered([path]))
        new_names = {
            name: name if name in offered else f"{self._plan.sdk}-{name}" for name in paths
        }

        def mended_requires(line: re.Match[str], path: str) -> str:
            field, _, listed = line[0].partition(":")
            kept, dropped = [], []
            for required in _REQUIREMENT.finditer(listed.replace("\\", " ")):
                name = required["name"]
                if name in paths and name not in offered:
                    offered.append(name)
                if name in paths or self._stays_required(name, path, is_private=bool(line[1])):
                    kept.append(new_names.get(name, name) + (required["versions"] or ""))
                else:
                    dropped.append(required[0])
            note = f"\n# Not in this package, so not required: {', '.join(dropped)}"
            return f"{field}: {', '.join(kept)}".rstrip() + (note if dropped else "")

        for name in offered:  # The list grows as it is walked.
            destination = f"{self._lib}/pkgconfig/{new_names[name]}.pc"
            text = self._relocator.build_file(paths[name], at=destination)
            text = _REQUIRES_LINE.sub(partial(mended_requires, path=paths[name]), text)
            if _SYSTEM_PREFIX.search(self._layout.entries[paths[name]].pick.member.read()):
                text = self._with_default_folders(text)
            text = _LIBS_LINE.sub(lambda line: self._mended_libs(line[0]), text)
            reason = f"is the vendor's {basename(paths[name])}, with its paths mended"
            yield Write(destination, text.encode(errors="surrogateescape"), reason=reason)

    def _stays_required(self, name: str, path: str, *, is_private: bool) -> bool:
        """Whether a file may go on requiring another package, without which pkg-config fails."""
        if "${" in name or name.removeprefix("lib") in self._plan.uses or name in self._plan.uses:
            return True
        if self._layout.entries[path].pick.opened.is_conda_package:
            return self._plan.format == Format.CONDA  # A wheel has bundled its libraries.
        return not is_private  # The SDK's users need a public one themselves.

    def _with_default_folders(self, text: str) -> str:
        """Under /usr, compilers look in the SDK's folders without being told to."""

        def flags(option: str, wanted: Iterable[str]) -> str:
            paths = dict.fromkeys(map(self._from_pkg_config, wanted))
            return "".join(f" {option}{path}" for path in paths)

        libs = flags("-L", map(dirname, self._interface.offered))
        text = _LIBS_LINE.sub(lambda line: line[0] + libs, text)
        includes = flags("-I", self._interface.include_dirs)
        text, count = _CFLAGS_LINE.subn(lambda line: line[0] + includes, text)
        return text if count else f"{text.rstrip()}\nCflags:{includes}\n"

    def _from_pkg_config(self, folder: str) -> str:
        return "${pcfiledir}/" + relative_path(folder, f"{self._lib}/pkgconfig")

    def _mended_libs(self, line: str) -> str:
        """Each library is asked for by a name that can be linked, and is found when it is run."""
        if not self._plan.platform.has_rpath:
            return line
        line = re.sub(r"(?<=\s)-l([\w.+-]+)", lambda flag: self._link_flag(flag[1]), line)
        for path in self._interface.runtimes:
            line += f" -L{self._from_pkg_config(dirname(path))} -l:{basename(path)}"
        shared = self._interface.shared_folder
        if shared and shared not in map(dirname, self._interface.offered):
            line += f" -L{self._from_pkg_config(shared)}"
        searched = re.findall(r'\s-L\s*("[^"]+"|\S+)', line)
        searched += re.findall(r"\s(\$\S+)/[^\s/]+\.(?:so[\d.]*|dylib)(?!\S)", line)
        return line + "".join(f" -Wl,-rpath,{folder}" for folder in dict.fromkeys(searched))

    def _link_flag(self, stem: str) -> str:
        name = f"lib{stem}.{self._plan.platform.library_suffix}"
        for placed in self._layout.binaries:
            # A library that was bundled from another package has only its SONAME.
            is_meant = name in placed.aliases or (
                placed.rule.role == "bundled" and stem in map(library_stem, placed.aliases)
            )
            if not is_meant or self._plan.holds_links or placed.name == name:
                continue
            entry = self._layout.entries.get(f"{dirname(placed.path)}/{name}")
            if entry is None or not entry.for_linker:
                if placed.name.endswith(".dylib"):
                    return "-l" + placed.name.removeprefix("lib").removesuffix(".dylib")
                return f"-l:{placed.name}"
        return f"-l{stem}"
