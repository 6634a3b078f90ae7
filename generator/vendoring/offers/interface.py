"""What a program needs in order to compile and link against a package."""

from posixpath import basename, dirname

from msgspec import Struct

from generator.analysis.abi import ABI_MACRO, string_abi
from generator.base.errors import SdkpackError, did_you_mean
from generator.model.frameworks import InFramework, in_framework
from generator.model.plan import DEV_PART, SHARED_ROLES, FileRule, Format, Plan, provider_of
from generator.model.platforms import BinaryFormat
from generator.vendoring.folders import ROOT, joined, standing_include_dirs
from generator.vendoring.placing.layout import Layout, PlacedBinary

# Between these, a linker keeps even a library of which nothing is called.
KEEP_LINKED, STOP_KEEPING = "-Wl,--push-state,--no-as-needed", "-Wl,--pop-state"
_LINKED_BY_COMPILERS = ("libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1")


class Interface(Struct, frozen=True):
    """Paths start at site-packages or the conda prefix."""

    include_dirs: tuple[str, ...]
    defines: tuple[str, ...]
    offered: tuple[str, ...]  # The files that can be linked.
    linked: tuple[str, ...]  # Those of them that are, unless a program asks for just one.
    kept: tuple[str, ...]  # Those of them that need KEEP_LINKED.
    in_parts: tuple[str, ...]  # Those of them that are there only if their part is installed.
    frameworks: dict[str, InFramework]  # Those of them that `-framework` finds.
    is_elf: bool
    # A compiler links its own copy of a runtime such as libstdc++, which may be too old for the
    # SDK, unless it is led to the one that the SDK will run with.
    runtimes: tuple[str, ...]  # Those that a wheel has bundled from conda packages.
    shared_folder: str  # Where other conda packages have the SDK's needs, if it has any.

    @property
    def compiler_flags(self) -> tuple[str, ...]:
        includes = [f"-I{ROOT}/{folder}" for folder in self.include_dirs]
        includes += dict.fromkeys(f"-F{ROOT}/{one.folder}" for one in self.frameworks.values())
        return (*includes, *(f"-D{define}" for define in self.defines))

    @property
    def linker_flags(self) -> tuple[str, ...]:
        flags = []
        if self.kept:
            flags += [KEEP_LINKED, *self._flags_for(self.kept), STOP_KEEPING]
        flags += self._flags_for((*self.linked, *self.runtimes))
        if self.shared_folder:
            flags += [f"-L{ROOT}/{self.shared_folder}", f"-Wl,-rpath,{ROOT}/{self.shared_folder}"]
        return tuple(dict.fromkeys(flags))

    def _flags_for(self, paths: tuple[str, ...]) -> list[str]:
        flags = []
        for path in paths:
            framework = in_framework(path)
            folder = f"{ROOT}/{framework.folder if framework else dirname(path)}"
            if self.is_elf:  # A wheel may have no unversioned name for a plain -l to find.
                flags += [f"-L{folder}", f"-l:{basename(path)}"]
            elif path in self.frameworks:
                flags += [f"-F{folder}", f"-Wl,-framework,{self.frameworks[path].name}"]
            else:
                flags.append(f"{ROOT}/{path}")
            if not path.endswith((".a", ".lib")):
                flags.append(f"-Wl,-rpath,{folder}")
        return flags


def interface_of(plan: Plan, layout: Layout) -> Interface:
    public = [placed for placed in layout.binaries if placed.rule.role == "library"]
    wanted = linked_by_default(plan, layout)
    if public and not plan.platform.links_import_libraries:
        offered = [placed.path for placed in public]
        linked = [placed.path for placed in wanted]
    else:
        rules = {path: layout.entries[path].pick.rule for path in layout.with_role("static")}
        offered = [path for path, rule in rules.items() if not rule.third_party]
        dlls = [placed for placed in layout.binaries if placed.rule.role in SHARED_ROLES]
        unwanted = {_stem(dll.path) for dll in dlls if dll.rule.role == "plugin" or dll in public}
        unwanted -= {_stem(placed.path) for placed in wanted}
        linked = [
            path
            for path in offered
            if rules[path].link != "on-request" and _stem(path) not in unwanted
        ]
    is_elf = plan.platform.binary_format == BinaryFormat.ELF
    kept = [placed.path for placed in wanted if placed.rule.link == "always" and is_elf]
    return Interface(
        include_dirs=_include_dirs(plan, layout),
        defines=(*plan.defines, *_abi_define(plan, wanted)),
        offered=tuple(offered),
        linked=tuple(linked),
        kept=tuple(kept),
        in_parts=tuple(path for path in offered if layout.parts.get(path, DEV_PART) != DEV_PART),
        frameworks={
            path: found
            for path in offered
            if (found := in_framework(path)) and f"{found.bundle}/{found.name}" in layout.entries
        },
        is_elf=is_elf,
        runtimes=_bundled_runtimes(plan, layout, wanted),
        shared_folder=_shared_folder(plan, layout, public),
    )


def _bundled_runtimes(plan: Plan, layout: Layout, linked: list[PlacedBinary]) -> tuple[str, ...]:
    if plan.format != Format.WHEEL:
        return ()
    loaded = set(layout.sdk.loaded_with([placed.library for placed in linked]))
    return tuple(
        placed.path
        for placed in layout.binaries
        if placed.name in _LINKED_BY_COMPILERS
        and placed.library in loaded
        and placed.pick.opened.is_conda_package
    )


def _shared_folder(plan: Plan, layout: Layout, public: list[PlacedBinary]) -> str:
    folder = plan.platform.conda_library_folder
    if plan.format != Format.CONDA or not plan.platform.has_rpath:
        return ""
    for library in layout.sdk.loaded_with([placed.library for placed in public]):
        for name in layout.sdk.outside_needs_of(library):
            provider = provider_of(name, plan.needs)
            if provider and provider.folder == folder:
                return folder
    return ""


def linked_by_default(plan: Plan, layout: Layout) -> list[PlacedBinary]:
    """The public libraries, but for those that are used on request if there is any other.

    So is one in a part that may not be installed.
    """
    main, *_ = plan.parts
    public = [
        placed
        for placed in layout.binaries
        if placed.rule.role == "library" and layout.parts.get(placed.path, "") in main.reaches
    ]
    return [placed for placed in public if not _is_on_request(placed)] or public[:1]


def _is_on_request(placed: PlacedBinary) -> bool:
    """Unless the recipe says otherwise, that is so of a library that replaces malloc."""
    if placed.rule.link:
        return placed.rule.link == "on-request"
    # Only ELF files' symbols are read.
    return placed.binary.defines("malloc") or "malloc_proxy" in placed.name


def _stem(path: str) -> str:
    stem, _, _ = basename(path).rpartition(".")
    return stem


def _abi_define(plan: Plan, linked: list[PlacedBinary]) -> list[str]:
    """The first library that has std::string in its interface decides, unless the recipe does."""
    if any(define.startswith(ABI_MACRO) for define in plan.defines):
        return []
    for placed in linked:
        if abi := string_abi(placed.binary):
            return [f"{ABI_MACRO}={abi}"]
    return []


def _include_dirs(plan: Plan, layout: Layout) -> tuple[str, ...]:
    """A header rule's folder is the one where its `**` starts."""
    headers = layout.with_role("header")
    starts: dict[tuple[str, FileRule], None] = {}
    for path in {dirname(path): path for path in headers}.values():  # One of each folder will do.
        pick = layout.entries[path].pick
        starts[path.removesuffix(pick.relative).rstrip("/"), pick.rule] = None
    found = standing_include_dirs(plan)
    for start, rule in starts:
        found.append(start.removesuffix(rule.to).rstrip("/"))
        found += [_existing_folder(start, subfolder, headers) for subfolder in rule.include]
    return tuple(dict.fromkeys(found))


def _existing_folder(folder: str, subfolder: str, headers: list[str]) -> str:
    wanted = joined(folder, subfolder)
    if not any(path.startswith(wanted + "/") for path in headers):
        known = (dirname(path.removeprefix(folder + "/")) for path in headers)
        raise SdkpackError(
            f"a header rule has {subfolder!r} in `include`, but no header lies in {wanted}. "
            + did_you_mean(subfolder, known)
        )
    return wanted
