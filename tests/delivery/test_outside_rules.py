"""Archives that the formats allow, names that Windows does not, and empty folders."""

import gzip
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest

from generator import api
from generator.archives.reader import read_archive
from generator.archives.tree import Scratch
from tests.delivery.making import deb, rpm, under, zipped
from tests.publishing.stand_ins import plain_wheel
from tests.rendering.comparing import BUILDERS, essence, wheel_essence
from tests.support.commands import run, without_sdkpack
from tests.support.compilers import library, program
from tests.support.sdks import contents, recipe, rules, tarball, write

large = pytest.mark.large
LIBRARIES = rules(library="lib/*.so")
# Each command, and what keeps a script from being plain.
TARS = {
    "tar -c sdk | pzstd -q -p1": "the kind of zstd",
    "tar -c sdk | zstd -q --long=30": "the kind of zstd",
    "tar -c --format=v7 sdk": "",
    "tar -c --format=v7 sdk | gzip": "",
    "tar -c -b1 sdk; echo a signature": "what follows the end mark",
    "(tar -c sdk; echo a signature) | xz": "what follows the end mark",
    "tar -c -b4096 sdk": "",
    "tar -cz sdk; head -c 999 /dev/zero": "",
    "tar -cj sdk; head -c 999 /dev/zero": "",
    "tar -cJ sdk; head -c 1000 /dev/zero": "",
}


def read(path):
    with Scratch() as scratch:
        archive = read_archive(Path(path), scratch)
        return {name: file.read() for name, file in archive.files.items()}, archive.oddity


def tree_recipe(source, rest=LIBRARIES, more="", **options):
    return recipe(rest, source=f'path = "../{source}"\nlayout = "tree"\n{more}', **options)


@pytest.mark.parametrize("command", TARS)
def test_a_valid_tar_is_read(command):
    write("sdk/a.txt", "words")
    run("sh", "-c", f"({command}) > file")
    assert read("file") == ({"sdk/a.txt": b"words"}, TARS[command])


@pytest.mark.parametrize("damage", [b"x" * 512, bytes(512), bytes(1024)])
@pytest.mark.parametrize("text", ["words", "\0" * 512])
def test_a_lost_header_is_not_taken_for_the_end(damage, text):
    for name in "abc":
        write(f"sdk/{name}", text)
    with tarfile.open("file", "w", format=tarfile.USTAR_FORMAT) as tar:
        tar.add("sdk")
    data = Path("file").read_bytes()
    at = data.index(b"sdk/b")
    Path("file").write_bytes(gzip.compress(data[:at] + damage + data[at + len(damage) :]))
    with pytest.raises(api.SdkpackError, match=r"damaged|several tars"):
        read("file")


@pytest.mark.parametrize("system", [0, 3])
@pytest.mark.parametrize(("stored", "is_stale"), [("词典", False), ("????", False), ("abcd", True)])
def test_a_zips_unicode_path_names_the_member_unless_it_is_stale(system, stored, is_stale):
    local, real = stored.encode("gbk"), "词典".encode()
    info = zipfile.ZipInfo("XXXX")
    info.create_system = system
    info.extra = struct.pack("<HHBI", 0x7075, 5 + len(real), 1, zlib.crc32(local) ^ is_stale) + real
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(info, "words")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"XXXX", local))
    name, oddity = (stored, "") if is_stale else ("词典", "the file names")
    assert read("a.zip") == ({name: b"words"}, oddity)


def test_an_unusual_tar_gets_the_engine_and_the_reason(caplog):
    library("sdk/lib/libacme.so")
    run("sh", "-c", "tar -c sdk | zstd -q --long=30 > sdk.tar.zst")
    [rendered] = api.render(tree_recipe("sdk.tar.zst"), plain=True)
    assert "tools differ in how they read the kind of zstd in the source sdk" in caplog.text
    assert (rendered.path / "wheel/engine.zip").exists()


def sdk_with_helpers():
    """Its command runs a program and a script, and reads a file through an empty folder."""
    library("sdk/lib/libacme.so")
    program("sdk/libexec/first", '#include <stdio.h>\nint main(void) { printf("4"); }')
    write("sdk/libexec/second", "#!/bin/sh\nprintf 2\n").chmod(0o755)
    write("sdk/usr/lib64/answer", "!")
    calls = 'cd "${0%/*}/.."; libexec/first; libexec/second; cat usr/lib/../lib64/answer'
    write("sdk/bin/tool", f"#!/bin/sh\n{calls}\n").chmod(0o755)
    for folder in ("usr/lib", "include/empty", "docs/empty"):
        Path("sdk", folder).mkdir(parents=True)
    return Path("sdk")


def without_modes(sdk, system=0, attributes=0x20):
    with zipfile.ZipFile("sdk.zip", "w") as archive:
        for path in sdk.rglob("*"):
            info = zipfile.ZipInfo(f"{path}/" if path.is_dir() else str(path))
            info.create_system, info.external_attr = system, attributes
            archive.writestr(info, b"" if path.is_dir() else path.read_bytes())
    return "sdk.zip"


def as_v7(sdk):
    run("tar", "--format=v7", "-cf", "sdk.tar", sdk)
    return "sdk.tar"


FORMS = {
    "zip-from-windows": without_modes,
    "zip-with-one-mode": lambda sdk: without_modes(sdk, 3, 0o100644 << 16),
    "zip": zipped,
    "v7": as_v7,
    "folder": str,
    "deb": lambda sdk: deb(under("opt/acme", sdk)),
    "rpm": lambda sdk: rpm(under("opt/acme", sdk)),
}


def helpers_recipe(form):
    root = 'root = "opt/acme"' if form in ("deb", "rpm") else ""
    rest = rules(skip="docs/**", library="lib/*.so") + '[floors]\nglibc = "2.34"'
    return tree_recipe(FORMS[form](sdk_with_helpers()), rest, root)


@pytest.mark.parametrize("form", FORMS)
def test_helpers_can_run_and_an_empty_folder_stays(form):
    wheel, conda = api.build(helpers_recipe(form))
    run("unzip", "-q", wheel, "-d", "site")
    assert run("sh", "site/demo/bin/tool").stdout == "42!"
    assert not Path("site/demo/usr/lib64/answer").stat().st_mode & 0o100
    assert "opt/demo/libexec/second" in essence(conda)["executable"]
    for package, top in ((wheel, "demo"), (conda, "opt/demo")):
        kept = [name for name in contents(package) if name.endswith(".keep")]
        assert kept == [f"{top}/usr/lib/.keep"]


@pytest.mark.parametrize(
    ("form", "plain"),
    [
        ("zip-from-windows", True),
        pytest.param("v7", True, marks=large),
        pytest.param("folder", False, marks=large),
    ],
)
def test_a_wheel_script_gives_the_same_modes_and_folders(form, plain):
    folder = helpers_recipe(form)
    [rendered] = api.render(folder, plain=plain)
    assert (rendered.path / "wheel/engine.zip").exists() != plain
    run(rendered.path / "wheel/build_wheel.sh", "out", env=without_sdkpack())
    [direct] = api.build(folder, formats="wheel")
    assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)


@large
@pytest.mark.parametrize("recipe_format", BUILDERS)
@pytest.mark.parametrize(
    ("form", "plain"), [("zip-from-windows", True), ("v7", True), ("folder", False)]
)
def test_a_builder_gives_the_same_modes_and_folders(form, plain, recipe_format):
    folder = helpers_recipe(form)
    [rendered] = api.render(folder, plain=plain, recipe_format=recipe_format)
    [built], _ = BUILDERS[recipe_format](rendered.path / "conda", "out")
    [direct] = api.build(folder, formats="conda")
    assert essence(built) == essence(direct)


def test_a_wheels_empty_folder_is_not_kept_since_pip_would_not_make_it():
    files = {"lib/libacme.so": library("libacme.so").read_bytes(), "acme.libs/": b""}
    [wheel] = api.build(tree_recipe(plain_wheel(".", "acme", "1", extra=files)), formats="wheel")
    assert not [name for name in contents(wheel) if name.endswith(".keep")]


IMPOSSIBLE = {
    "include/aux.h": "keeps the name AUX for a device",
    "Com1 .d/a.h": "keeps the name COM1 for a device",
    "man/acme::Engine.3": "allows no ':'",
    'man/"{a,b}*".3': "allows no '\"'",
    "doc./a.txt": "drops the dot or the space",
    "doc/a ": "drops the dot or the space",
    f"{'long/' * 51}a.h": "too long for Windows",
}
POSSIBLE = ["include/auxiliary.h", "include/com10.h", "include/a.con", "Doc/a", "doc/b"]


def windows_sdk(names):
    library("sdk/bin/acme.dll", platform="win-64")
    for name in names:
        write(f"sdk/{name}", "")
    return tarball("sdk.tgz", "sdk")


def test_build_stops_at_names_that_windows_cannot_create_and_its_advice_mends_that():
    source, rest = windows_sdk([*IMPOSSIBLE, *POSSIBLE]), rules(library="bin/*.dll")
    with pytest.raises(api.SdkpackError) as refused:
        api.build(tree_recipe(source, rest, platform="win-64"))
    lines = str(refused.value).splitlines()
    for name, cause in IMPOSSIBLE.items():
        assert any(f"{name}: " in line and cause in line for line in lines)
    advice = "".join(f"{line}\n" for line in lines if line.startswith("    "))
    wheel, _ = api.build(tree_recipe(source, advice + rest, platform="win-64"))
    assert {f"demo/{name}" for name in POSSIBLE} <= contents(wheel).keys()


def test_verify_finds_them_and_case_twins_in_anyones_package():
    dll = library("acme.dll", platform="win-64").read_bytes()
    twins, longish = ["a/twin.h", "a/Twin.h", "Tool", "tool/a"], f"{'long/' * 40}a.h"
    for version, names in enumerate([[*IMPOSSIBLE, *twins], [longish]]):
        files = dict.fromkeys(names, b"") | {"acme.dll": dll}
        plain_wheel("dist", "acme", str(version), tag="py3-none-win_amd64", extra=files)
    bad, long = (str(report) for report in api.verify("dist", static=True))
    assert all(name in bad for name in IMPOSSIBLE)
    assert bad.count("only by letter case") == 2
    assert "unless long paths are enabled" in long and "by letter case" not in long
