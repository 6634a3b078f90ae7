"""Plain scripts make what `build` makes, under the real shells and builders."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from generator.model.platforms import PLATFORMS
from generator.recipe.catalog import Catalog
from generator.sources.fetch import Fetcher
from generator.verify.emulation import emulator_for
from tests.rendering.comparing import BUILDERS, assert_plain, essence, wheel_essence
from tests.support.commands import build, run, sdkpack, without_sdkpack
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import (
    demo_sdk,
    payload,
    recipe,
    rules,
    tarball,
    write,
)
from tests.support.traps import USES_ANSWER

large = pytest.mark.large
both_builders = pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
CELL = Path("rendered/demo/default/linux-64")
ODD = "-a b 'c' $HOME `id` %PATH% 100% !x! ^&(é) {{ y }} ${{ z }} # [win]"
ODD_ON_UNIX = ODD + ' "d" *?;'


def wheel_by_script(cell=CELL, **options):
    options.setdefault("env", without_sdkpack())
    run(cell / "wheel/build_wheel.sh", "by script", **options)
    [wheel] = Path("by script").iterdir()
    return wheel


def odd_sdk(odd=ODD_ON_UNIX):
    """Every kind of step, each on a file with an odd name, and permissions that need mending."""
    leaf = library(f"sdk/{odd}/lib{odd}.so.1", soname="libleaf.so.1")
    Path(f"sdk/{odd}/{odd}.so").symlink_to(leaf.name)
    library(f"sdk/{odd}/-libtop.so.1", USES_ANSWER, leaf, soname="", flags=["-zexecstack"])
    Path(f"sdk/{odd}/libtop.so").symlink_to("-libtop.so.1")
    for name in (f"{odd}/a.h", f"{odd}/{odd}.h", "b.h"):
        write(f"sdk/include/{name}", name).chmod(0o500)
    for name in (f"{odd}.txt", "run.sh", "left-out.txt"):
        write(f"sdk/data/{name}", name)
    Path("sdk/data/run.sh").chmod(0o755)
    Path("sdk/data/alias.txt").symlink_to(f"{odd}.txt")
    write(f"sdk/{odd}.license", "The vendor's.")
    text = rules(library="*/*libtop.so*") + "clear_execstack = true\n"
    text += rules(skip="data/left-out.txt", bundled="*/*.so*", header="include/**")
    return text + rules(data="data/**", license="*.license")


def test_the_wheel_script_keeps_odd_names_as_text():
    recipe(odd_sdk())
    source = f"sdk={tarball(ODD_ON_UNIX + '.tgz', 'sdk', ODD_ON_UNIX).absolute()}"
    sdkpack("render", "demo", "--plain", "--source", source)
    [direct] = build("demo", "--format=wheel", "--source", source)
    run("chmod", "-R", "go=", "rendered")  # As in a clone that was made under umask 077.
    made = wheel_by_script(env=without_sdkpack() | {"CDPATH": "."})
    assert wheel_essence(made) == wheel_essence(direct)
    assert all(entry.external_attr >> 16 & 0o004 for entry in zipfile.ZipFile(made).infolist())
    assert (CELL / "wheel/build_wheel.sh").read_text().count("\ncp -R ") == 2


@both_builders
def test_the_conda_script_keeps_odd_names_as_text(recipe_format):
    recipe(odd_sdk())
    source = f"sdk={tarball(ODD_ON_UNIX + '.tgz', 'sdk', ODD_ON_UNIX).absolute()}"
    sdkpack("render", "demo", "--plain", "--recipe-format", recipe_format, "--source", source)
    flags = ["--no-test"] if recipe_format == "v0" else ["--test=skip"]
    [built], _ = BUILDERS[recipe_format](CELL / "conda", "out", flags=flags)
    [direct] = build("demo", "--format=conda", "--source", source)
    assert essence(built) == essence(direct)


def files_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run_under_wine(script, package, **variables):
    """The files that a .bat installs, run as a builder would with the sources in ./work."""
    prefix = Path(f"prefix of {package} (x86)")
    prefix.mkdir()
    folders = {"SRC_DIR": "work", "RECIPE_DIR": Path(script).parent, "PREFIX": prefix}
    for name, folder in folders.items():
        variables[name] = "Z:" + str(Path(folder).absolute()).replace("/", "\\")
    environment = emulator_for(PLATFORMS["win-64"]).environment | variables
    wine = shutil.which("wine")
    run(
        wine,
        "cmd",
        "/c",
        Path(script).name,
        cwd=Path(script).parent,
        env=environment | {"PKG_NAME": package},
        errors="replace",
    )
    return files_in(prefix)


def test_the_batch_file_keeps_odd_names_as_text():
    odd = ODD.replace("é", "e")  # Wine's cmd reads a batch file in the OEM code page alone.
    library("top.dll", platform="win-64")
    for name in (f"include/{odd}/a.h", f"include/{odd}/{odd}.h", f"data/{odd}", f"{odd}.license"):
        write(f"sdk/{name}", name)
    shutil.copy("top.dll", f"sdk/{odd}.dll")
    text = rules(library="*.dll", header="include/*/**", data="data/**", license="*.license")
    recipe(text + "[conda]\nsplit = true\n[variants.a]\n[variants.b]\n", platform="win-64")
    sdkpack("feedstock", "demo", "--out=stock")
    shutil.copytree("sdk", "work/sources/sdk")
    for name, direct in zip(
        ("demo", "demo-dev"), build("demo", "--format=conda", "--variant=b"), strict=True
    ):
        made = run_under_wine(
            "stock/recipe/install.bat", name, sdk_variant="b", target_platform="win-64"
        )
        assert made == payload(direct)
    assert list(files_in("work/package-licenses")) == [f"{odd}.license"]


def test_the_real_fast_tokenizers_batch_file_runs_under_wine():
    cell = ["fast_tokenizer", "--variant=pypi", "--platform=win-64"]
    sdkpack("feedstock", *cell, "--out=stock")
    assert_plain("stock")
    catalog = Catalog()
    [target] = catalog.resolve(catalog.choose(["fast_tokenizer"], ["pypi"], ["win-64"]))
    with zipfile.ZipFile(Fetcher().fetch(target.recipe.lock, *target.sources)) as wheel:
        wheel.extractall(
            "work/sources/sdk", [name for name in wheel.namelist() if "fast_tok" in name]
        )
    [direct] = build(*cell, "--format=conda")
    assert run_under_wine("stock/recipe/bld.bat", "libcore-tokenizers") == payload(direct)


@pytest.mark.parametrize(
    ("name", "variant"),
    [("graphengine", "cpu"), pytest.param("fast_tokenizer", "pypi", marks=large)],
)
def test_a_real_sdks_wheel_script_gives_the_payload_and_the_tag_of_build(name, variant):
    cell = [name, "--variant", variant, "--platform=linux-64"]
    [folder] = sdkpack("render", *cell, "--plain").stdout.splitlines()
    [direct] = build(*cell, "--format=wheel")
    assert wheel_essence(wheel_by_script(Path(folder))) == wheel_essence(direct)


@both_builders
@pytest.mark.parametrize(
    ("name", "variant", "platform"),
    [
        ("graphengine", "cpu", "linux-64"),
        pytest.param("fast_tokenizer", "pypi", "linux-64", marks=large),
        pytest.param("fast_tokenizer", "pypi", "win-64", marks=large),
    ],
)
def test_a_real_sdks_feedstock_gives_the_package_of_build(recipe_format, name, variant, platform):
    cells = [name, "--variant", variant]
    sdkpack("feedstock", *cells, "--out=stock", "--recipe-format", recipe_format)
    assert_plain("stock")
    flags = ["-m", f"stock/recipe/cells/{variant}/{platform}/conda_build_config.yaml"]
    if platform != "linux-64":
        flags += (
            ["--no-test"]
            if recipe_format == "v0"
            else [f"--target-platform={platform}", "--test=native"]
        )
    [built], _ = BUILDERS[recipe_format]("stock/recipe", "out", flags=flags)
    [direct] = build(*cells, "--platform", platform, "--format=conda")
    assert (built.name, essence(built)) == (direct.name, essence(direct))


def every_kind_of_source(url):
    """A recipe with a header from each kind of source that needs unpacking in its own way."""
    demo_sdk()
    [package] = build(recipe(name="vendor"), "--format=conda", "--out=served")
    package.rename("served/vendor.conda")
    for name in ("zipped", "unnamed", "flat", "beside_empty"):
        for header in ("a.h", "b.h"):
            write(f"trees/{name}/include/{name}/{header}", name)
    shutil.make_archive("served/zipped", "zip", "trees", "zipped")
    tarball("served/download", "trees/unnamed", mode="w:xz")
    tarball("served/flat.tar.bz2", "trees/flat", ".", mode="w:bz2")
    Path("empty").mkdir()
    with tarfile.open("served/beside_empty.tar", "w") as tar:
        tar.add("trees/beside_empty", "top")
        tar.add("empty")
    files = {"zipped": "zipped.zip", "unnamed": "download", "flat": "flat.tar.bz2"}
    files |= {"beside_empty": "beside_empty.tar", "packaged": "vendor.conda"}
    text = rules(library="*.so")
    for name, file in files.items():
        text += rules(header="include/**") + f'source = "{name}"\n'
        text += f'[sources.{name}]\nurl = "{url}/{file}"\n'
    library("liblone.so")
    recipe(text + 'mirrors = ["http://127.0.0.1:9/vendor.conda"]', source='path = "../liblone.so"')


@both_builders
def test_a_conda_script_finds_the_files_of_each_kind_of_source(recipe_format):
    with hosted("served") as url:
        every_kind_of_source(url)
        sdkpack("render", "demo", "--plain", "--recipe-format", recipe_format)
        flags = ["--no-test"] if recipe_format == "v0" else ["--test=skip"]
        [built], _ = BUILDERS[recipe_format](CELL / "conda", "out", flags=flags)
    [direct] = build("demo", "--format=conda", "--locked")
    assert essence(built) == essence(direct)


def test_the_wheel_script_unpacks_each_kind_of_source_and_checks_its_checksum():
    with hosted("served") as url:
        every_kind_of_source(url)
        sdkpack("render", "demo", "--plain")
        [direct] = build("demo", "--format=wheel", "--locked")
        assert wheel_essence(wheel_by_script()) == wheel_essence(direct)
        tarball("served/download", "trees/unnamed", mode="w:gz")
        failed = run(CELL / "wheel/build_wheel.sh", "again", env=without_sdkpack(), status=1)
    assert "unnamed does not have its pinned checksum" in failed.stderr
    assert not list(Path("again").iterdir())


def test_the_wheel_script_fails_and_writes_nothing_when_auditwheel_objects():
    library("sdk/libtop.so")
    # A build does not look for binaries among the headers, and auditwheel looks everywhere.
    library("sdk/odd.h", "int top(void) { return getrandom(0, 0, 0); }")
    sdkpack("render", recipe(rules(library="*.so", header="*.h")), "--plain")
    failed = run(CELL / "wheel/build_wheel.sh", "out", env=without_sdkpack(), status=1)
    assert "auditwheel" in failed.stderr and not list(Path("out").iterdir())


def test_a_package_that_fails_the_static_checks_gets_no_script():
    demo_sdk()
    message = sdkpack("feedstock", recipe(rules(library="lib/*")), "--out=stock", status=1).stderr
    assert "it needs libhelper.so.2" in message and not Path("stock").exists()


def test_a_zip_from_windows_with_an_unmarked_encoding_gets_the_engine():
    with zipfile.ZipFile("sdk.zip", "w") as archive:
        entry = zipfile.ZipInfo("include/cafX.h")
        entry.create_system = 0
        archive.writestr(entry, "")
    Path("sdk.zip").write_bytes(Path("sdk.zip").read_bytes().replace(b"cafX", b"caf\x82"))
    folder = recipe(rules(header="include/**"), source='path = "../sdk.zip"')
    assert "runs the engine: tools differ" in sdkpack("render", folder, "--plain").stderr


def test_a_cell_whose_edits_no_standard_tool_makes_runs_the_engine_and_says_so():
    library("linux-64/libtop.so")
    library("osx-64/libtop.dylib", soname="/vendor/libtop.dylib", platform="osx-64")
    tables = (
        rules(library="*")
        + '[floors]\nmacos = "10.14"\n[variants.a]\nplatforms = ["linux-64", "osx-64"]'
    )
    said = sdkpack(
        "feedstock", recipe(tables, source='path = "../{platform}"'), "--out=stock"
    ).stderr
    assert "osx-64 runs the engine: lib/libtop.dylib needs a Mach-O edit" in said
    cells = Path("stock/recipe/cells/a")
    assert "# No standard tool can do this build" in (cells / "osx-64/build.sh").read_text()
    assert "engine" not in (cells / "linux-64/build.sh").read_text()
    assert Path("stock/recipe/engine.zip").exists()
