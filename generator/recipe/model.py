"""recipe.toml, as one typed model that drives parsing, the JSON Schema and the reference."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from generator.model.cpu import CPU_FEATURES
from generator.model.plan import FileRule, LayoutName, Table, doc


class PackageSpec(Table, frozen=True):
    """The packages' name and metadata. `name`, `version` and `license` are required."""

    name: Annotated[str, doc("Lower-case letters, digits, `-` and `_`.")] = ""
    version: Annotated[str, doc("The SDK's version, in PEP 440's normal form.")] = ""
    license: Annotated[
        str, doc("An SPDX expression. Use `LicenseRef-Name` if SPDX has no name.")
    ] = ""
    license_files: Annotated[
        tuple[str, ...], doc("Licence texts to add, relative to the recipe.")
    ] = ()
    summary: Annotated[str, doc("One line.")] = ""
    description: Annotated[str, doc("Plain text of any length.")] = ""
    homepage: Annotated[str, doc("The vendor's page.")] = ""
    maintainers: Annotated[tuple[str, ...], doc("GitHub handles, for feedstocks.")] = ()
    build: Annotated[
        int, Meta(ge=0, lt=100, description="Raise it to publish a version again.")
    ] = 0
    private: Annotated[bool, doc("The packages may not go to a public index.")] = False
    defines: Annotated[
        tuple[str, ...], doc("Macros, as `NAME=value`, for code built against the SDK.")
    ] = ()


class SourceSpec(Table, frozen=True):
    """An archive or a folder. Give one of `url`, `path`, `pypi` and `conda`."""

    url: Annotated[str, doc("An HTTP or HTTPS address.")] = ""
    path: Annotated[
        str, doc("Starts at the recipe's folder, or for a shipped recipe at the current one.")
    ] = ""
    pypi: Annotated[str, doc("A wheel on pip's index, as `name==version`.")] = ""
    conda: Annotated[str, doc("A conda package, as `[channel::]name=version[=build]`.")] = ""
    tag: Annotated[
        str, doc("For `pypi`, the wheel's tag. For `conda`, a subdir other than the platform.")
    ] = ""
    mirrors: Annotated[tuple[str, ...], doc("Addresses to try when `url` fails.")] = ()
    public_url: Annotated[
        bool,
        doc("The folders and the query of `url` are no secret, so rendered files may hold them."),
    ] = False
    inner: Annotated[
        tuple[str, ...], doc("A glob for the archive to open inside it, then for one inside that.")
    ] = ()
    root: Annotated[str, doc("The folder, or a glob for it, where patterns start.")] = ""
    layout: Annotated[
        LayoutName,
        doc("With `tree`, all files are taken and keep their places. Otherwise roles place them."),
    ] = "roles"
    merge_into: Annotated[str, doc("Another source, whose files and rules this one joins.")] = ""
    prefix: Annotated[
        str | tuple[str, ...],
        doc("The folder, or folders, that the vendor built it for. Paths there are mended."),
    ] = ""
    hint: Annotated[str, doc("The command that makes a missing `path`.")] = ""
    expect: Annotated[
        dict[str, tuple[str, ...]], doc("Phrases that must be in the source's files, by file.")
    ] = {}
    only: Annotated[
        Literal["wheel", "conda"] | None, doc("Use the source and its rules for one format alone.")
    ] = None


class Need(Table, frozen=True):
    """Who supplies a library that is not in the package. The key is its name, or a glob."""

    recipe: Annotated[str, doc("Another recipe, by name or by path.")] = ""
    variant: Annotated[
        str, doc("Its variant. Default: its only one, or else this variant's name.")
    ] = ""
    conda: Annotated[
        str, doc("A conda requirement. With no other supplier, wheels bundle the library from it.")
    ] = ""
    bundle: Annotated[
        bool, doc("With `conda`: wheels bundle the library even though manylinux promises it.")
    ] = False
    pypi: Annotated[str, doc("For wheels: a requirement. Give `folder` too.")] = ""
    folder: Annotated[
        str,
        doc("Where the `pypi` package puts it, from site-packages, or `recipe`'s tree has it."),
    ] = ""
    host: Annotated[
        str, doc("What supplies it on the user's machine, for a format with no package.")
    ] = ""
    search: Annotated[
        tuple[str, ...],
        doc("With `host`: folders for `load()` to try. They can hold `$VARIABLES`."),
    ] = ()
    linked_by: Annotated[
        str, doc("A glob for binaries that use it without linking it. The link is added.")
    ] = ""
    opened_by: Annotated[str, doc("A glob for binaries that open it at run time.")] = ""
    part: Annotated[str, doc("The part that needs it, if the main package does not.")] = ""
    optional: Annotated[
        bool, doc("Only plugins need it, and they load only on a machine that has it.")
    ] = False
    undecided: Annotated[str, doc("A question left by `init`. `build` stops and asks it.")] = ""

    @property
    def is_bundled(self) -> bool:
        """Whether conda has it, and a wheel has no other way to get it."""
        return bool(self.conda) and not (self.recipe or self.pypi or self.host or self.optional)


class PartSpec(Table, frozen=True):
    """A package of its own for some files. One named `dev` also gets what only a compiler needs."""

    match: Annotated[tuple[str, ...], doc("Globs for its files.")] = ()
    requires: Annotated[tuple[str, ...], doc("The other parts that it needs.")] = ()
    always: Annotated[
        bool, doc("The main wheel requires it, and in conda it stays in the main package.")
    ] = False


class BakedPath(Table, frozen=True):
    """A file or a folder that the SDK looks for in a fixed place. The key may be a glob."""

    harmless: Annotated[
        str, doc("Why the SDK works without finding it there. The path is left as it is.")
    ] = ""
    undecided: Annotated[
        str, doc("A question left by `init`. A format that cannot mend the path stops and asks it.")
    ] = ""


_Version = Meta(pattern=r"^(\d+(\.\d+)*)?$")
if TYPE_CHECKING:
    CpuFeatureName = str
else:
    CpuFeatureName = Literal[tuple(CPU_FEATURES)]


class Floors(Table, frozen=True):
    """The oldest systems that conda packages declare. A wheel's tag is measured instead."""

    glibc: Annotated[str, _Version, doc("On Linux.")] = "2.17"
    libstdcxx: Annotated[str, _Version, doc("The GCC release. C++ libraries need it.")] = ""
    x86_64_level: Annotated[
        Literal[1, 2, 3, 4, "1", "2", "3", "4"],
        doc("On linux-64: the instruction set, as in x86-64-v3. Wheels require it too."),
    ] = "1"
    cpu_features: Annotated[
        tuple[CpuFeatureName, ...],
        doc('On linux-64: what the CPU must have, such as `["avx"]`. Wheels require these too.'),
    ] = ()
    msvc: Annotated[str, _Version, doc("On Windows: the release of the C++ runtime.")] = "14.44"
    macos: Annotated[str, _Version, doc("On macOS. arm64 is never below 11.0.")] = "10.13"


class Command(Table, frozen=True):
    """A command that must succeed, with the package's programs on PATH."""

    run: Annotated[str, doc("A line for the shell.")]
    prints: Annotated[str, doc("Text that its output must hold.")] = ""
    status: Annotated[int, doc("The status that it must exit with.")] = 0


class Test(Table, frozen=True):
    """Jobs that prove that the package works. Give any of them."""

    function: Annotated[str, doc("A C function of no arguments to call.")] = ""
    returns: Annotated[int | str | None, doc("The `int` or the C string that it must return.")] = (
        None
    )
    library: Annotated[
        str, doc("A glob for the file name of its library. Default: the first library.")
    ] = ""
    commands: tuple[Command, ...] = ()
    python: Annotated[str, doc("Python code that must not raise. It can call `load()`.")] = ""
    source: Annotated[
        str, doc("A C or C++ file, relative to the recipe, to build against the package and run.")
    ] = ""
    flags: Annotated[tuple[str, ...], doc("More options for the compiler of `source`.")] = ()
    prints: Annotated[str, doc("Text that the output of `source` must hold.")] = ""
    part: Annotated[str, doc("The part that carries the tests, if they need one.")] = ""


class CondaOptions(Table, frozen=True):
    """For conda packages alone."""

    split: Annotated[bool, doc("Put headers and static libraries in NAME-dev.")] = False
    fallback: Annotated[
        bool, doc("Rank this variant below the others, so that it is not the default.")
    ] = False
    replaces: Annotated[
        str | tuple[str, ...],
        doc(
            "The conda package, or packages, that the tree came from. The tree is installed at "
            "their paths, and conda will not install them beside it."
        ),
    ] = ""
    depends: Annotated[tuple[str, ...], doc("More run requirements.")] = ()

    @property
    def replaced(self) -> tuple[str, ...]:
        names = (self.replaces,) if isinstance(self.replaces, str) else self.replaces
        return tuple(filter(None, names))


class WheelOptions(Table, frozen=True):
    """For wheels alone."""

    label: Annotated[
        str,
        Meta(pattern=r"^(?!(.*\.)?0\d+(\.|$))([a-z0-9]+(\.[a-z0-9]+)*)?$"),
        doc('The local version label. Set "" for a public release.'),
    ] = "sdk"
    manylinux: Annotated[bool, doc("Set false for a plain `linux_*` tag.")] = True
    depends: Annotated[tuple[str, ...], doc("More requirements.")] = ()


class Unsupported(Table, frozen=True):
    """Variants or platforms that do not exist, with the reason."""

    reason: Annotated[str, doc("Shown to anyone who asks for one.")]
    platform: Annotated[str, doc("A glob.")] = "*"
    variant: Annotated[str, doc("A glob.")] = "*"


class Layer(Table, frozen=True):
    """The keys that the recipe, a variant, an axis choice, a preset and a platform all take."""

    platforms: Annotated[tuple[str, ...], doc("The platforms, by conda's names.")] = ()
    use: Annotated[tuple[str, ...], doc("Presets to apply first.")] = ()
    cuda: Annotated[
        str, _Version, doc("The CUDA version that it is built for. `12` allows any 12.x.")
    ] = ""
    gpu: Annotated[bool, doc("With `cuda`: set false if it never uses the GPU.")] = True
    values: Annotated[dict[str, str], doc("Text for `{placeholders}`.")] = {}
    package: PackageSpec = PackageSpec()
    sources: Annotated[dict[str, SourceSpec], doc("By name.")] = {}
    files: Annotated[tuple[FileRule, ...], doc("Rules for files. The first match wins.")] = ()
    needs: Annotated[dict[str, Need], doc("By library name.")] = {}
    env: Annotated[
        dict[str, str],
        doc("Variables to set for users. They can hold `{prefix}`, `{lib}` and `{data}`."),
    ] = {}
    baked: Annotated[dict[str, BakedPath], doc("By the path in the source.")] = {}
    parts: Annotated[dict[str, PartSpec], doc("By name. The first that matches a file wins.")] = {}
    floors: Floors = Floors()
    test: Test | None = None
    conda: CondaOptions = CondaOptions()
    wheel: WheelOptions = WheelOptions()
    on: Annotated[dict[str, "Layer"], doc("Overrides, by platform glob.")] = {}


class RecipeModel(Layer, frozen=True):
    """The keys down to `on` also work in a variant, an axis choice, a preset and `[on]`."""

    format: Annotated[Literal[1], doc("The recipe format's version.")] = 1
    extends: Annotated[str, doc("A recipe to start from, by name or by path.")] = ""
    variants: Annotated[
        dict[str, Layer], doc("By name. An `{axis}` in the name makes one for each choice.")
    ] = {}
    axes: Annotated[dict[str, dict[str, Layer]], doc("Each axis's choices, by name.")] = {}
    presets: Annotated[dict[str, Layer], doc("Layers for several variants to `use`.")] = {}
    unsupported: tuple[Unsupported, ...] = ()
