"""What a package says of itself, so that `load()` and the verifier need no recipe."""

from msgspec import Struct, json

from generator.model.names import module_name
from generator.model.plan import Call, Format, Plan, Provider, RecipeTest, Release, Role

RECORD_COPY = "info/sdkpack.json"  # In conda. It can be read without unpacking the payload.


class Origin(Struct, frozen=True):
    name: str
    location: str
    sha256: str


class RecordedBinary(Struct, frozen=True, omit_defaults=True):
    """A binary of the package. Paths start at site-packages or the conda prefix."""

    path: str
    role: Role
    soname: str = ""
    aliases: tuple[str, ...] = ()  # The files that stand in for links to it, in a wheel.
    on_request: bool = False  # It is public, but is not loaded or linked with the others.
    at_startup: bool = False  # It, or a library that it needs, cannot be opened with dlopen.
    from_program: tuple[str, ...] = ()  # The symbols that its user has to define.
    callers: tuple[str, ...] = ()  # The binaries that open it at run time.
    any_caller: bool = False  # Every public library and program may. A list of those could be long.
    unmodified: bool = False
    after: tuple[str, ...] = ()  # What its caller has loaded by the time that it is opened.
    needs: tuple[str, ...] = ()  # The outside libraries that loading it takes.
    opens: tuple[str, ...] = ()  # The outside libraries that it may open later.


class Record(Struct, frozen=True, kw_only=True):
    format_version: int = 1
    name: str
    version: str
    release: Release | None = None  # An older record has none.
    variant: str
    platform: str
    private: bool
    fingerprint: str = ""  # The plan's. With `sources`, it tells whether the package is up to date.
    sources: tuple[Origin, ...]
    needs: tuple[Provider, ...]
    libraries: tuple[RecordedBinary, ...]
    carried: tuple[str, ...] = ()  # Binaries for other systems, which nothing here loads.
    test: Call | None = None  # Its `library` is a path.
    tests: tuple[RecipeTest, ...] = ()
    contents: tuple[str, ...] = ()  # A file of each role, which a test expects to find.
    sdk: str = ""  # What CMake and pkg-config know it by.
    parts: tuple[str, ...] = ()  # If the SDK is divided: all its packages, the main one first.
    uses: tuple[str, ...] | None = None  # The other recipes' SDKs. An older record does not say.
    programs: dict[str, str] = {}  # The path of each program that is offered, by its command.
    env: dict[str, str] = {}  # With ${root}, like `cflags`.
    prefix: str = ""  # The top of the SDK's files.
    library_dir: str = ""
    include_dirs: tuple[str, ...] = ()
    link: tuple[str, ...] = ()  # The files that a program links against.
    cflags: tuple[str, ...] = ()  # With ${root} for site-packages or the conda prefix.
    libs: tuple[str, ...] = ()
    # The floors that no wheel's tag can state, which load() holds the machine to.
    cpu_features: dict[str, int] = {}  # Each with its bit, as glibc numbers them.
    musl: tuple[int, ...] = ()

    def to_json(self) -> bytes:
        return json.format(json.encode(self)) + b"\n"


def record_path(package_format: Format, package: str) -> str:
    """Where the package with this name holds its record."""
    if package_format == Format.WHEEL:
        return f"{module_name(package)}/sdkpack.json"
    return f"share/sdkpack/{package}.json"


def sbom_path(plan: Plan, package: str) -> str:
    """Where it holds its bill of materials. conda's builders let no script write to `info`."""
    if plan.format == Format.WHEEL:
        return f"{dist_info_folder(package, plan.version)}/sboms/sdkpack.cdx.json"
    return f"share/sdkpack/sboms/{package}.cdx.json"


def dist_info_folder(package: str, version: str) -> str:
    return f"{module_name(package)}-{version}.dist-info"
