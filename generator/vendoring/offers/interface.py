"""What a program needs in order to compile and link against a package."""

from dataclasses import dataclass
from posixpath import basename, dirname

from generator.analysis.abi import ABI_MACRO, string_abi
from generator.base.errors import SdkpackError, did_you_mean
from generator.model.plan import Plan
from generator.model.platforms import BinaryFormat
from generator.vendoring.folders import folders, joined, rule_folder, third_party_folder
from generator.vendoring.layout import Layout, PlacedBinary
from generator.vendoring.offers.environment import ROOT

# Between these, a linker keeps even a library of which nothing is called.
KEEP_LINKED, STOP_KEEPING = "-Wl,--push-state,--no-as-needed", "-Wl,--pop-state"


@dataclass(frozen=True)
class Interface:
    """Paths start at site-packages or the conda prefix."""

    include_dirs: tuple[str, ...]
    defines: tuple[str, ...]
    offered: tuple[str, ...]  # The files that can be linked.
    linked: tuple[str, ...]  # Those of them that are, unless a program asks for just one.
    kept: tuple[str, ...]  # Those of them that need KEEP_LINKED.
    is_elf: bool

    @property
    def compiler_flags(self) -> tuple[str, ...]:
        includes = [f"-I{ROOT}/{folder}" for folder in self.include_dirs]
        return (*includes, *(f"-D{define}" for define in self.defines))

    @property
    def linker_flags(self) -> tuple[str, ...]:
        flags = []
        if self.kept:
            flags += [KEEP_LINKED, *self._flags_for(self.kept), STOP_KEEPING]
        return tuple(dict.fromkeys([*flags, *self._flags_for(self.linked)]))

    def _flags_for(self, paths: tuple[str, ...]) -> list[str]:
        flags = []
        for path in paths:
            folder = f"{ROOT}/{dirname(path)}"
            if self.is_elf:  # A wheel may have no unversioned name for a plain -l to find.
                flags += [f"-L{folder}", f"-l:{basename(path)}"]
            else:
                flags.append(f"{ROOT}/{path}")
            if not path.endswith((".a", ".lib")):
                flags.append(f"-Wl,-rpath,{folder}")
        return flags


def interface_of(plan: Plan, layout: Layout) -> Interface:
    public = [placed for placed in layout.binaries if placed.rule.role == "library"]
    wanted = [placed for placed in public if not is_alternative(placed, public)]
    if public and not plan.platform.links_import_libraries:
        offered = [placed.path for placed in public]
        linked = [placed.path for placed in wanted]
    else:
        rules = {path: layout.entries[path].pick.rule for path in layout.with_role("static")}
        offered = [path for path, rule in rules.items() if not rule.third_party]
        unwanted = {_stem(placed.path) for placed in public if placed not in wanted}
        linked = [
            path for path in offered if rules[path].link != "never" and _stem(path) not in unwanted
        ]
    is_elf = plan.platform.binary_format == BinaryFormat.ELF
    kept = [placed.path for placed in wanted if placed.rule.link == "always" and is_elf]
    return Interface(
        include_dirs=_include_dirs(plan, layout),
        defines=(*plan.defines, *_abi_define(plan, wanted)),
        offered=tuple(offered),
        linked=tuple(linked),
        kept=tuple(kept),
        is_elf=is_elf,
    )


def is_alternative(placed: PlacedBinary, public: list[PlacedBinary]) -> bool:
    """Whether a public library is used only on request, as one that replaces malloc is."""
    if placed.rule.link:
        return placed.rule.link == "never"
    binary = placed.binary
    # Reading the imports first spares most libraries the longer list.
    return (
        placed is not public[0]
        and "malloc" not in binary.imports()
        and "malloc" in binary.exports()
    )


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
    """In a tree, a header rule's folder is the one where its `**` starts."""
    default = folders(plan).header
    found: dict[str, None] = {}
    headers = layout.with_role("header")
    first_of_rule = {layout.entries[path].pick.rule: path for path in reversed(headers)}
    for path in headers:
        pick = layout.entries[path].pick
        if pick.in_tree:
            folder = path.removesuffix(pick.relative).rstrip("/")
            found[folder] = None
        else:
            folder = rule_folder(pick.rule, plan, in_tree=False) if pick.rule.include else ""
            found[default] = None
            if pick.rule.third_party:
                found[f"{default}/{third_party_folder(plan)}"] = None
        if pick.rule.include and first_of_rule[pick.rule] == path:
            for subfolder in pick.rule.include:
                found[_existing_folder(folder, subfolder, headers)] = None
    has_tree = any(source.layout == "tree" for source in plan.sources)
    return tuple(found) if found or has_tree else (default,)


def _existing_folder(folder: str, subfolder: str, headers: list[str]) -> str:
    wanted = joined(folder, subfolder)
    if not any(path.startswith(wanted + "/") for path in headers):
        known = (dirname(path.removeprefix(folder + "/")) for path in headers)
        raise SdkpackError(
            f"a header rule has {subfolder!r} in `include`, but no header lies in {wanted}. "
            + did_you_mean(subfolder, known)
        )
    return wanted
