"""Archives as vendors make them give the same package as a clean one, or a clear refusal."""

import gzip
import io
import os
import resource
import shutil
import struct
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from tests.delivery import making
from tests.support.commands import build, refusal, run, sdkpack, verdict
from tests.support.compilers import library
from tests.support.sdks import contents, demo_sdk, recipe, rules, tarball, write


@pytest.fixture
def sdk():
    recipe()
    return demo_sdk()


def built_from(source, *options):
    files = {}
    for package in build("demo", "--source", f"sdk={source}", *options):
        files |= contents(package)
    described = ("sdkpack", "RECORD", "info/paths.json")
    return {name: data for name, data in files.items() if not any(d in name for d in described)}


def zipped(path, folder, top="vendor/", method=zipfile.ZIP_DEFLATED, link_mode=0o120777):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(Path(folder).rglob("*")):
            info = zipfile.ZipInfo(top + str(file.relative_to(folder)))
            info.external_attr = (link_mode if file.is_symlink() else 0o100444) << 16
            if not file.is_dir():
                data = bytes(file.readlink()) if file.is_symlink() else file.read_bytes()
                archive.writestr(info, data, method)
    return path


def as_zstd(sdk):
    Path("sdk.tar.zst").write_bytes(zstandard.compress(tarball("t", sdk, mode="w").read_bytes()))
    return "sdk.tar.zst"


def with_litter(sdk):
    write("mac/__MACOSX/vendor/lib/._libdemo.so", "litter")
    shutil.copytree(sdk, "mac/vendor", symlinks=True)
    for name in ("include/.DS_Store", "lib/._libdemo.so.1", "include/demo/._demo.h"):
        write(f"mac/vendor/{name}", "litter")
    return zipped("mac.zip", "mac", top="")


def with_second_top_folder(sdk):
    write(sdk / "docs/manual.txt", "")
    run("tar", "-czf", "flat.tgz", "-C", sdk, *os.listdir(sdk))  # noqa: PTH208
    return "flat.tgz"


def with_hard_link(sdk):
    os.link(sdk / "third_party/libhelper.so.2", sdk / "a-first-name")
    return tarball("hard.tgz", sdk)


def read_only(sdk):
    run("tar", "--mode=0500", "-cf", "modes.tar", sdk)
    return "modes.tar"


def with_linker_script(sdk):
    (sdk / "lib/libdemo.so").unlink()
    write(sdk / "lib/libdemo.so", "/* GNU ld script */\nINPUT(libdemo.so.1)\n")
    return sdk


def with_debug_companion(sdk):
    real = sdk / "lib/libdemo.so.1.2.0"
    run("objcopy", "--only-keep-debug", real, f"{real}.debug")
    write(f"{real}-gdb.py", "")
    return sdk


def with_folder_link(sdk):
    (sdk / "lib").rename(sdk / "lib64")
    (sdk / "lib").symlink_to("lib64")
    return tarball("linked.tgz", sdk)


FORMS = {
    "gzip": lambda sdk: tarball("sdk.tar.gz", sdk),
    "bzip2": lambda sdk: tarball("sdk.tar.bz2", sdk, mode="w:bz2"),
    "xz": lambda sdk: tarball("sdk.tar.xz", sdk, mode="w:xz"),
    "zstd": as_zstd,
    "upper-case": lambda sdk: tarball("SDK.TAR.GZ", sdk),
    "dot-prefix": lambda sdk: tarball("sdk.tgz", sdk, top="."),
    "dot-and-top": lambda sdk: tarball("sdk.tgz", sdk, top="./vendor"),
    "zip-symlinks": lambda sdk: zipped("sdk.ZIP", sdk),
    "zip-stored": lambda sdk: zipped("sdk.zip", sdk, method=zipfile.ZIP_STORED),
    "zip-backslashes": lambda sdk: zipped("sdk.zip", sdk, top="vendor\\"),
    "zip-links-as-text": lambda sdk: zipped("sdk.zip", sdk, link_mode=0o100644),
    "odd-path": lambda sdk: tarball("Téléchargements 下载 $x.tgz", sdk, top="né 一"),
    **{
        form.__name__: form
        for form in (
            *(with_litter, with_second_top_folder, with_hard_link, read_only),
            *(with_linker_script, with_debug_companion, with_folder_link),
        )
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_packages(sdk, form):
    clean = built_from(sdk)
    assert built_from(FORMS[form](sdk)) == clean


def test_small_files_past_the_memory_budget_keep_their_bytes(sdk):
    for number in range(300):
        write(sdk / f"include/{number}.h", f"{number:05}" * 50_000)
    fast = ("--compression", "fast")
    assert built_from(tarball("many.tar", sdk, mode="w"), *fast) == built_from(sdk, *fast)


def test_a_pattern_may_start_at_the_lone_top_folder():
    library("sdk/cxx/lib/libdemo.so")
    [wheel] = build(recipe(rules(library="cxx/lib/*.so")), "--format", "wheel")
    assert "demo/lib/libdemo.so" in contents(wheel)


@pytest.mark.parametrize("rpath", [[], ["-Wl,-rpath,/a/long/path/on/the/vendors/machine"]])
def test_a_library_with_no_section_headers_is_relinked_and_loads(sdk, rpath):
    helper = sdk / "third_party/libhelper.so.2"
    code = 'int helper(void); int demo_answer(void) { return helper() + atoi(getenv("X") ?: "2"); }'
    path = library(sdk / "lib/libdemo.so.1.2.0", code, helper, soname="libdemo.so.1", flags=rpath)
    run("llvm-objcopy", "--strip-sections", path)
    for package in build("demo"):
        assert verdict(package, "--no-standard")["call"]["status"] == "passed"


def tar_with(name, **fields):
    with tarfile.open("bad.tar", "w") as tar:
        tar.add("sdk", "vendor")
        info = tarfile.TarInfo(name)
        for key, value in fields.items():
            setattr(info, key, value)
        tar.addfile(info, io.BytesIO(b"x"))
    return "bad.tar"


def cut(path, keep):
    data = Path(path).read_bytes()
    Path(path).write_bytes(data[: keep(data)])
    return path


def flipped(path):
    data = bytearray(Path(path).read_bytes())
    data[data.index(b"libdemo.so.1.2.0", 200) + 900] ^= 0xFF
    Path(path).write_bytes(data)
    return path


def half(data):
    return len(data) // 2


def with_cut_library(sdk):
    cut(sdk / "lib/libdemo.so.1.2.0", half)
    return sdk


def with_outside_link(sdk):
    (sdk / "third_party/libc.so.6").symlink_to(library("elsewhere/libc.so.6").absolute())
    return sdk


REFUSED = {
    "cut-gzip": (lambda sdk: cut(tarball("a.tgz", sdk), half), "truncated or damaged"),
    "cut-gzip-trailer": (lambda sdk: cut(tarball("a.tgz", sdk), lambda d: -4), "truncated"),
    "cut-zstd": (lambda sdk: cut(as_zstd(sdk), half), "truncated or damaged"),
    "cut-zip": (lambda sdk: cut(zipped("a.zip", sdk), half), "truncated or damaged"),
    "cut-between-members": (
        lambda sdk: cut(tarball("a.tar", sdk, mode="w"), lambda d: d.index(b"vendor-1.2.0/third")),
        "truncated or damaged",
    ),
    "flipped-zip": (lambda sdk: flipped(zipped("a.zip", sdk)), "truncated or damaged"),
    "cut-library": (with_cut_library, "lib/libdemo.so: the binary is truncated"),
    "login-page": (lambda sdk: write("a.tgz", "<!DOCTYPE html>Sign in"), "this is a web page"),
    "empty": (lambda sdk: write("a.tgz", ""), "this is not a tar, zip"),
    "climbing": (lambda sdk: tar_with("vendor/../../up", size=1), "leaves the archive"),
    "absolute": (lambda sdk: tar_with("/absolute", size=1), "leaves the archive"),
    "climbing-link": (
        lambda sdk: tar_with("vendor/include/up", type=tarfile.SYMTYPE, linkname="../../../up"),
        "which the source does not hold",
    ),
    "climbing-hard-link": (
        lambda sdk: tar_with("vendor/up", type=tarfile.LNKTYPE, linkname="../up"),
        "leaves the archive",
    ),
    "link-out-of-folder": (with_outside_link, "which the source does not hold"),
    "newline": (lambda sdk: tar_with("vendor/include/a\nb", size=1), "installers cannot take"),
    "latin-1": (lambda sdk: tar_with("vendor/include/\udce9", size=1), "installers cannot take"),
    "same-name": (lambda sdk: tar_with("vendor/LICENSE", size=1), "two different files named"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_bad_archive_is_refused_and_leaves_nothing(sdk, form, monkeypatch):
    make, cause = REFUSED[form]
    source = make(sdk)
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").absolute()))
    assert cause in refusal("build", "demo", "--source", f"sdk={source}")
    assert not list(Path("temporary").iterdir())


def capped(*arguments):
    def limits():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    return sdkpack(*arguments, status=None, preexec_fn=limits, timeout=60).stderr


def as_deb(data):
    write("debian-binary", "2.0\n")
    write("control/control", "Package: bomb\n")
    parts = [
        "debian-binary",
        tarball("control.tar.gz", "control", top="."),
        data.rename("data.tar.gz"),
    ]
    run("ar", "rc", "bomb.deb", *parts)
    return "bomb.deb"


def as_inner(archive):
    recipe(source='path = "unused"\ninner = ["*.tgz"]')
    return making.zipped(archive)


@pytest.mark.parametrize("wrap", [Path, as_deb, making.after_stub, as_inner])
def test_a_huge_member_is_refused_before_it_is_read(sdk, wrap):
    header = tarfile.TarInfo("huge")
    header.size = 100 << 30
    Path("huge.tgz").write_bytes(gzip.compress(header.tobuf() + bytes(1 << 22)))
    source = wrap(Path("huge.tgz"))
    assert "more than the limit" in capped("build", "demo", "--source", f"sdk={source}")


@pytest.mark.parametrize(
    ("size", "cause"), [(0xFFFFFFFF, "holds more than its header says"), (0, "more than the limit")]
)
def test_an_rpm_with_a_huge_member_or_endless_ones_is_refused(sdk, size, cause):
    sound = making.rpm(making.under("usr", sdk)).read_bytes()
    fields = (1, 0o100644, 0, 0, 1, 0, size, 0, 0, 0, 0, 2, 0)
    member = b"070701" + b"".join(b"%08x" % field for field in fields) + b"a\0"
    header = sound[: sound.index(b"\x1f\x8b\x08\0\0\0\0\0")]
    Path("bomb.rpm").write_bytes(header + gzip.compress(member * 1000) * 2000)
    assert cause in capped("build", "demo", "--source", "sdk=bomb.rpm")


def test_archives_without_end_inside_each_other_are_refused():
    inner = write("README", "")
    for depth in range(7):
        inner = tarball(f"{depth}.tgz", inner, top=inner.name)
    details = ["--name=acme", "--version=1", "--license=MIT"]
    assert "holds no library" in capped("init", inner, *details)


def test_too_many_members_are_refused(sdk):
    Path("many.tgz").write_bytes(gzip.compress(tarfile.TarInfo("same").tobuf() * 1000) * 2000)
    assert "more than the limit" in capped("build", "demo", "--source", "sdk=many.tgz")


def test_a_zip_member_that_understates_its_size_is_refused(sdk):
    recipe(rules(library="lib/*"))
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("lib/libdemo.so", bytes(200 << 20))
    data = Path("bomb.zip").read_bytes().replace(struct.pack("<I", 200 << 20), struct.pack("<I", 9))
    Path("bomb.zip").write_bytes(data)
    assert "truncated or damaged" in capped("build", "demo", "--source", "sdk=bomb.zip")


def test_too_many_variants_are_refused():
    axes = "".join(f"[axes.a{n}]\nx = {{}}\ny = {{}}\n" for n in range(40))
    name = "".join(f"{{a{n}}}" for n in range(40))
    recipe(f'[variants."{name}"]\n{axes}')
    assert "more than 2000 variants" in capped("list", "demo")


@pytest.mark.large
def test_a_member_over_4_gb_goes_in_and_comes_out(sdk):
    with write(sdk / "weights.bin", "start").open("r+b") as file:
        file.seek(4_400_000_000)
        file.write(b"end")
    recipe(rules(data="**/weights.bin"))
    wheel, conda = build("demo", "--compression", "fast")
    run("unzip", "-tq", wheel)
    run(sys.executable, "-m", "uv", "pip", "install", "--no-cache", "--target", "site", wheel)
    run("cmp", "site/demo/share/weights.bin", sdk / "weights.bin")
    shutil.rmtree("site")
    for package in (wheel, conda):
        [again] = build(
            "demo",
            "--source",
            f"sdk={package}",
            "--format=wheel",
            "--compression=fast",
            "--out=again",
        )
        assert max(info.file_size for info in zipfile.ZipFile(again).infolist()) == 4_400_000_003
