"""What the engine is told: one package to make, as plain data.

`FileRule` is also a table of the recipe, so its fields carry descriptions.
"""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, json
from packaging.version import Version

from generator.base.globs import fits
from generator.model.floors import ClaimedFloors
from generator.model.platforms import PLATFORMS, Platform


class Format(StrEnum):
    WHEEL = "wheel"
    CONDA = "conda"


Role = Literal[
    "library", "bundled", "plugin", "program", "header", "static", "data", "license", "skip"
]
SHARED_ROLES = ("library", "plugin", "bundled")
BINARY_ROLES = (*SHARED_ROLES, "program")
CALLER_ROLES = ("library", "program")  # Those that may open any plugin.
DEV_PART = "dev"  # The part of this name gets what only a compiler needs.
LayoutName = Literal["roles", "tree"]


def doc(description: str) -> Meta:
    return Meta(description=description)


def only_for(roles: tuple[str, ...], description: str) -> Meta:
    """Describes a key of a rule that has an effect on these roles alone."""
    return Meta(description=description, extra={"roles": roles})


def for_an_edit(description: str) -> Meta:
    """Describes a key of a rule that changes a binary's bytes."""
    return Meta(description=description, extra={"roles": BINARY_ROLES, "edits": True})


class Table(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class FileRule(Table, frozen=True):
    """Gives a role to some of a source's files. The first rule that matches a file wins."""

    match: Annotated[str, doc("A glob. `*` stays in one folder; the path under `**` is kept.")]
    role: Annotated[Role, doc("What the files are, and so what is offered to users.")]
    source: Annotated[str, doc("The source to look in. Default: `sdk`, or else the first.")] = ""
    exclude: Annotated[tuple[str, ...], doc("Globs of files or folders to pass over.")] = ()
    optional: Annotated[bool, doc("Its globs may match nothing.")] = False
    reason: Annotated[str, only_for(("skip",), "For `skip`: why the files are left out.")] = ""
    to: Annotated[
        str,
        only_for(
            (*BINARY_ROLES, "header", "static", "data", "license"),
            "A subfolder of the role's folder, or of the tree, to put the files in.",
        ),
    ] = ""
    third_party: Annotated[
        bool,
        only_for(
            ("header", "static", "data", "program"),
            "The files are not the vendor's own, so they are kept private, like `bundled`.",
        ),
    ] = False
    include: Annotated[
        tuple[str, ...],
        only_for(("header",), "For `header`: subfolders that are include folders too."),
    ] = ()
    link: Annotated[
        Literal["always", "on-request"] | None,
        only_for(
            ("library", "static"),
            "Have programs link these even if they call nothing there, or only if they ask.",
        ),
    ] = None
    from_program: Annotated[
        tuple[str, ...],
        only_for(SHARED_ROLES, "Symbols that these leave for the program that links them."),
    ] = ()
    at_startup: Annotated[
        bool, doc("These work only if a program links or preloads them, so nothing opens them.")
    ] = False
    keep_name: Annotated[
        bool, only_for(("bundled",), "For `bundled`: give it no private name in a wheel.")
    ] = False
    opened_by: Annotated[
        str, only_for(BINARY_ROLES, "A glob for the file name of the binary that opens these.")
    ] = ""
    unmodified: Annotated[
        bool,
        only_for(
            (*BINARY_ROLES, "data"),
            "Never change the files' bytes. With `data`, do not load or check them either.",
        ),
    ] = False
    clear_execstack: Annotated[bool, for_an_edit("Clear the executable-stack flag.")] = False

    @property
    def edit_keys(self) -> list[str]:
        """The keys that it has which ask for an edit."""
        facts = _facts_of_rule_keys()
        return [key for key in facts if facts[key].get("edits") and getattr(self, key)]


def roles_with_key(key: str) -> tuple[str, ...]:
    """The roles on which a key of a rule has an effect. Empty if it has one on all."""
    roles: tuple[str, ...] = _facts_of_rule_keys()[key].get("roles", ())
    return roles


@cache
def _facts_of_rule_keys() -> dict[str, dict[str, Any]]:
    return {key: hint.__metadata__[0].extra or {} for key, hint in FileRule.__annotations__.items()}


class Call(Table, frozen=True):
    """A C function of no arguments, and what it must return."""

    function: str
    returns: int | str
    library: str = ""  # A glob for its library's file name. In a record, that library's path.


class RecipeTest(Table, frozen=True):
    """A job that proves that the package works."""

    kind: Literal["command", "python", "c", "c++"]
    text: str
    prints: str = ""
    status: int = 0
    flags: tuple[str, ...] = ()  # For the compiler.
    part: str = ""  # The part whose package carries it.

    @property
    def is_compiled(self) -> bool:
        return self.kind in ("c", "c++")


class Source(Table, frozen=True):
    """Where an archive or a folder comes from."""

    name: str
    kind: Literal["url", "path", "pypi", "conda"]
    location: str
    tag: str = ""  # A wheel's tag, or a conda subdir.
    mirrors: tuple[str, ...] = ()
    sha256: str = ""
    override: bool = False  # Given on the command line, so the lock has no say.
    inner: tuple[str, ...] = ()  # A glob for each archive to open in turn, inside the one before.
    root: str = ""
    merge_into: str = ""  # The source whose tree its files join.
    layout: LayoutName = "roles"
    prefix: str | tuple[str, ...] = ""  # Where the vendor built it to be installed.
    hint: str = ""
    expect: dict[str, tuple[str, ...]] = {}
    public_url: bool = False  # The recipe says that its addresses hold no secret.
    libraries: tuple[str, ...] = ()  # The paths of those that a wheel may bundle from it.
    url_variable: str = ""  # In a rendered plan: the variable that holds its full address.


class Provider(Table, frozen=True):
    """Who supplies a library that is outside the package, and who wants it."""

    library: str  # A glob.
    package: str = ""  # A requirement in the package's own format.
    folder: str = ""  # Where that package puts it, from site-packages or the conda prefix.
    module: str = ""  # Set when that package is a wheel with a load() of its own.
    host: str = ""
    search: tuple[str, ...] = ()
    linked_by: str = ""
    opened_by: str = ""
    part: str = ""  # The only part that requires `package`.
    optional: bool = False  # The host may well lack it, so only plugins may need it.

    def supplies(self, name: str) -> bool:
        return fits(name.rpartition("/")[2].lower(), self.library.lower())


def provider_of(name: str, needs: Iterable[Provider]) -> Provider | None:
    return next((need for need in needs if need.supplies(name)), None)


class Part(Table, frozen=True):
    """One of the packages that a plan's files are divided among. The main one has no name."""

    name: str
    package: str
    pin: str  # The requirement that only this package meets.
    match: tuple[str, ...] = ()
    reaches: tuple[str, ...] = ()  # The parts that are installed whenever it is.


class Release(Struct, frozen=True):
    """What all the variants, platforms, parts and formats of one build of a recipe share."""

    sdk: str  # The recipe's own `package.name`, even where a variant or a platform has another.
    version: str  # The vendor's, with no label and no build.
    build: int  # With those of the recipes that it needs.


class Plan(Table, frozen=True, kw_only=True):
    format: Format
    name: str  # The distribution's or the conda package's.
    sdk: str  # The name without a variant: what CMake and pkg-config look for.
    version: str
    build: str  # A wheel's build tag, or conda's build string.
    release: Release | None = None
    variant: str
    platform_name: str = field(name="platform")
    license: str
    private: bool = False
    module: str = ""
    manylinux: bool = True
    script_suffix: str = ""
    parts: tuple[Part, ...] = ()  # The main one comes first.
    tree_folder: str = ""  # Where a source that keeps its tree goes.
    replaces: tuple[str, ...] = ()  # The conda packages whose places it takes.
    env: dict[str, str] = {}  # Values can hold ${prefix}, ${lib} and ${data}.
    harmless_paths: tuple[str, ...] = ()  # Globs of baked paths that need not be relocated.
    defines: tuple[str, ...] = ()
    uses: dict[str, str] = {}  # Each SDK that this one needs, with the folder that it installs to.
    floors: ClaimedFloors = ClaimedFloors()
    cpu_features: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    files: tuple[FileRule, ...] = ()
    needs: tuple[Provider, ...] = ()
    bundled: tuple[Provider, ...] = ()  # The needs that a wheel meets from conda packages.
    bundling_floor: str = ""  # The release of glibc or macOS that those are solved for.
    bundled_sources: tuple[Source, ...] = ()  # In a rendered plan: what the lock has for them.
    test: Call | None = None
    tests: tuple[RecipeTest, ...] = ()
    fingerprint: str = ""  # Of all that the package is made from, apart from its sources.

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.platform_name]

    @property
    def has_tree(self) -> bool:
        """Whether any of its sources keeps the vendor's tree."""
        return any(source.layout == "tree" for source in self.sources)

    @property
    def has_dev_part(self) -> bool:
        return any(part.name == DEV_PART for part in self.parts)

    @property
    def part_for_building(self) -> Part:
        """The one that has the files for CMake and pkg-config."""
        return next((part for part in self.parts if part.name == DEV_PART), self.parts[0])

    @property
    def holds_links(self) -> bool:
        """Whether the package can hold symbolic links."""
        return self.format == Format.CONDA and self.platform.has_rpath

    @property
    def has_stand_ins(self) -> bool:
        """Whether small files take the place of links to its libraries."""
        return self.format == Format.WHEEL and self.platform.has_stand_ins

    def to_json(self) -> bytes:
        return json.format(json.encode(self, enc_hook=str)) + b"\n"

    @classmethod
    def from_json(cls, text: bytes) -> "Plan":
        return json.decode(text, type=cls, dec_hook=lambda _, version: Version(version))
