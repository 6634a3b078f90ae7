"""The `consumers` check: a program builds through each CMake and pkg-config file of a package."""

import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename, dirname

from generator.analysis.checks.finding import Finding
from generator.archives.tree import Scratch
from generator.base.errors import counted
from generator.base.workers import in_parallel
from generator.model.floors import FloorKind
from generator.model.plan import Format
from generator.model.platforms import OS, this_platform
from generator.probes import load_test
from generator.probes.load_test import ProbeFailure
from generator.probes.recipe_tests import ALLOW_UNDEFINED
from generator.sdk.build_files import is_only_for_bundled, library_stem
from generator.sdk.file_kinds import cmake_package_name, is_build_file, is_example
from generator.verify.compilers import compiler_for
from generator.verify.installation import Installation
from generator.verify.report import Check, NotRun
from generator.verify.tracing import system_loader, trace

_PROJECT = Path(__file__).with_name("consumer")
_TIME_LIMIT = 600
_LONGEST_MESSAGE = 400
# How the tools say that something which a file asks for is not on this machine.
_ABSENT = re.compile(
    r"Could NOT find (?P<module>\S+)"
    r'|package configuration file provided by "(?P<config>[^"]+)"'
    r"|Package '?(?P<required>[\w.+-]+)'?,? (required by .*)?(was )?not found"
    r"|cannot find -l:?(?P<library>[\w.+-]+)"
    r"|warning: (?P<needed>\S+), needed by"
    r"|No rule to make target '[^']*/(?P<archive>[^/']+\.a)'"
    r"|contains: (?P<target>\S+::\S+) but the target was not found"
    r"|(?P<tool>CMake [\d.]+) or higher is required"
    r"|(?P<toolkit>CUDA)\b.{0,60}(cannot be found|cannot find|not found)"
)
# How they say that a file names another which is not there.
_DANGLING = re.compile(
    r"but this file does not exist|non-existent path|No rule to make target|no known rule to make"
    r"|could not find (load|requested) file|cannot find -l|none of its include folders"
    r"|referenced by variable \S+ does not exist"
)


def build_files_of(installation: Installation) -> list[str]:
    """Of a package that sdkpack made, those that it offers. They lead to the vendor's own."""
    contents = installation.contents
    files = filter(is_build_file, sorted(contents.files))
    paths = [path for path in files if path.endswith(".pc") or cmake_package_name(path)]
    if contents.foreign:
        return [path for path in paths if not is_example(path)]
    top = f"{installation.top}/" if installation.top else installation.platform.conda_top
    stems: dict[str, set[str]] = defaultdict(set)
    for library in (contents.libraries or {}).values():
        names = map(basename, (library.path, library.soname, *library.aliases))
        stems[library.role].update(map(library_stem, names))
    return [
        path
        for path in paths
        if path.startswith((f"{top}lib/cmake/", f"{top}lib/pkgconfig/"))
        and not is_only_for_bundled(contents.files[path].read().decode(errors="replace"), stems)
    ]


def check_consumers(installation: Installation, scratch: Scratch) -> Check:
    consumers = _Consumers(installation)
    paths = build_files_of(installation)
    findings = in_parallel(lambda path: consumers.test(path, scratch.new_path()), paths)
    summary = f"a program was built through {counted(len(paths), 'file')}"
    return Check.of("consumers", filter(None, findings), summary)


class _Consumers:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        platform = self._platform = installation.platform
        self._c, self._cxx = compiler_for(platform, "c"), compiler_for(platform, "c++")
        if platform.os == OS.WINDOWS:
            raise NotRun("sdkpack cannot build through a Windows package's files.")
        if not self._c:
            package = f"g++-{platform.qemu.triple}" if platform.qemu else ""
            advice = f" On Debian: apt install {package.replace('_', '-')}" if package else ""
            raise NotRun(f"it takes GCC or Clang for {platform.name}.{advice}")
        self._flags = []
        if platform.os in (OS.LINUX, OS.MUSL):
            self._flags.append("-Wl,--no-as-needed")  # Keep each library, though none is called.
            if installation.leaves_symbols_undefined:
                self._flags.append(ALLOW_UNDEFINED)
        self._prefix = installation.root / installation.top
        # Nothing of the user's may lead the tools to another copy of the SDK.
        self._env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}

    def test(self, path: str, folder: Path) -> Finding | None:
        folder.mkdir()
        build = self._through_pkg_config if path.endswith(".pc") else self._through_cmake
        try:
            build(path, folder)
        except NotRun as why:
            return Finding(path, str(why), "unknown")
        except ProbeFailure as failure:
            return self._finding(path, str(failure).replace(f"{self._installation.root}/", ""))
        if self._installation.contents.foreign or self._platform.floor_kind != FloorKind.GLIBC:
            return None  # Others' files need not give an rpath.
        return self._started(path, folder / "consumer")

    def _through_cmake(self, path: str, folder: Path) -> None:
        name = self._as_spelled(cmake_package_name(path))
        settings = {
            "PACKAGE": name,
            "CMAKE_PREFIX_PATH": self._prefix,
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # Or CMake 4 would refuse older vendors' files.
            "CMAKE_C_COMPILER": ";".join(self._c),
            "CMAKE_EXE_LINKER_FLAGS": " ".join(self._flags),
        }
        if self._cxx:
            settings["CMAKE_CXX_COMPILER"] = ";".join(self._cxx)
        if self._installation.contents.foreign:
            settings[f"{name}_DIR"] = self._installation.root / dirname(path)
        if self._platform is not this_platform():
            settings |= {
                "CMAKE_SYSTEM_NAME": "Linux",
                "CMAKE_SYSTEM_PROCESSOR": self._platform.machine,
            }
        options = [f"-D{key}={value}" for key, value in settings.items()]
        if not shutil.which("make"):
            _required("ninja")
            options.append("-GNinja")
        cmake = str(_required("cmake"))
        self._run(
            [cmake, "-Wno-dev", "-Wno-deprecated", "-S", str(_PROJECT), "-B", ".", *options], folder
        )
        self._run([cmake, "--build", "."], folder)

    def _as_spelled(self, name: str) -> str:
        """proj-config.cmake is found by any spelling, but its version file takes only PROJ."""
        stated = re.compile(rf'PACKAGE_FIND_NAME STREQUAL "((?i:{re.escape(name)}))"')
        for path, member in self._installation.contents.files.items():
            is_version_file = basename(path) == f"{name}-config-version.cmake"
            if is_version_file and (found := stated.search(member.read().decode(errors="replace"))):
                return found[1]
        return name

    def _through_pkg_config(self, path: str, folder: Path) -> None:
        root = self._installation.root
        search = [
            root / dirname(path),
            *(self._prefix / top / "pkgconfig" for top in ("lib", "share")),
        ]
        command = [str(_required("pkg-config")), "--print-errors", "--cflags", "--libs"]
        command.append(basename(path).removesuffix(".pc"))
        env = self._env | {"PKG_CONFIG_PATH": os.pathsep.join(map(str, search))}
        answer = subprocess.run(command, env=env, capture_output=True, check=False)
        if answer.returncode:
            raise ProbeFailure(" ".join(answer.stderr.decode(errors="replace").split()))
        # It puts a backslash before each byte of a character that is not ASCII.
        words = shlex.split(answer.stdout.decode("latin-1"))
        flags = [os.fsdecode(word.encode("latin-1")) for word in words]
        includes = [Path(flag.removeprefix("-I")) for flag in flags if flag.startswith("-I")]
        if self._has_headers() and includes and not any(map(Path.is_dir, includes)):
            raise ProbeFailure(f"none of its include folders exists, such as {str(includes[0])!r}")
        compiler = [*self._cxx, "-xc++"] if self._cxx else self._c
        is_conda = self._installation.package.format == Format.CONDA
        if is_conda and self._installation.contents.foreign:
            flags.append(f"-L{root}/lib")  # It may count on conda's own compilers, which add this.
        source = str(_PROJECT / "main.c")
        self._run([*compiler, source, "-xnone", "-o", "consumer", *self._flags, *flags], folder)

    def _has_headers(self) -> bool:
        paths = self._installation.contents.files
        return any("include/" in path and path.endswith((".h", ".hpp")) for path in paths)

    def _run(self, command: list[str], folder: Path) -> None:
        output = load_test.execute(command, _TIME_LIMIT, cwd=folder, env=self._env)
        if output.status:
            _, mark, error = output.stderr.partition("CMake Error")
            raise ProbeFailure(" ".join((mark + error or output.stderr or output.stdout).split()))

    def _finding(self, path: str, message: str) -> Finding:
        """Tell the file's own fault from something that its users install for themselves."""
        for name in _absent(message):
            if not self._is_own(name, path):
                return Finding(path, f"it asks for {name}, which is not installed.", "unknown")
        # A vendor's CMake files name no newer runtime, so they never linked with this compiler.
        names_runtime = path.endswith(".pc") and not self._installation.contents.foreign
        root = self._installation.root if names_runtime else None
        if lack := load_test.too_old_to_link(message, root):
            return Finding(path, f"{lack}.", "unknown")
        shown = message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
        # A file may want C++, components, or settings that only its vendor's manual tells of.
        may_want_more = not self._cxx or "component" in message.lower()
        if (may_want_more or self._installation.contents.foreign) and not _DANGLING.search(message):
            return Finding(path, f"a plain project cannot use it: {shown}", "unknown")
        return Finding(path, f"a program cannot be built through it: {shown}")

    def _is_own(self, name: str, path: str) -> bool:
        """Whether a package or a library that was not found is one that should be in this one."""
        contents = self._installation.contents
        if contents.foreign:  # The files for linking may have been split off into another package.
            suffix = self._platform.library_suffix
            return not contents.file_names.isdisjoint([f"lib{name}.{suffix}", f"lib{name}.a"])
        own_names = [cmake_package_name(path) or basename(path), *map(basename, contents.binaries)]
        return library_stem(name.lower()) in {library_stem(own.lower()) for own in own_names}

    def _started(self, path: str, program: Path) -> Finding | None:
        """The program must find the libraries with no variable set."""
        installation = self._installation
        try:
            traced = trace(installation, [str(system_loader(installation)), str(program)])
        except NotRun as why:
            return Finding(path, str(why), "unknown")
        except ProbeFailure as failure:
            return Finding(path, f"a program that is built through it cannot start: {failure}")
        lost = [name for name in traced.missing if name in installation.contents.file_names]
        if lost:
            return Finding(path, f"a program that is built through it does not find {lost[0]}.")
        return None


def _required(program: str) -> Path:
    if found := shutil.which(program):
        return Path(found)
    raise NotRun(f"it takes {program}.")


def _absent(message: str) -> Iterator[str]:
    for found in _ABSENT.finditer(message):
        yield next(filter(None, found.groupdict().values()))
