"""The edits that the engine makes, judged by the real loader and by other tools."""

import shutil
import struct
from pathlib import Path

import pytest

from tests.support.commands import build, refusal, run, verdict
from tests.support.compilers import library
from tests.support.sdks import contents, extract, recipe, rules, write
from tests.support.tools import pip_install
from tests.support.traps import OPENS_PLUGIN, USES_ANSWER

FLOORS = '[floors]\nglibc = "2.34"\nmacos = "11"\n'


def call(wheel, function="top"):
    python = pip_install("venv", wheel)
    return int(run(python, "-c", f"import demo; print(demo.load().{function}())", env={}).stdout)


def dynamic(package, path):
    shutil.rmtree("unpacked", ignore_errors=True)
    return run("readelf", "-dlW", extract(package, "unpacked") / path).stdout


def test_a_vendors_runpath_is_replaced_by_an_rpath():
    leaf = library("sdk/other/libleaf.so")
    library("sdk/lib/libtop.so", USES_ANSWER, leaf, flags=["-Wl,--enable-new-dtags,-rpath,/v:"])
    wheel, conda = build(recipe(rules(library="lib/*", bundled="other/*")))
    assert "(RPATH)              Library rpath: [$ORIGIN]" in dynamic(wheel, "demo/lib/libtop.so")
    assert "Library rpath: [$ORIGIN/demo.libs]" in dynamic(conda, "lib/libtop.so")
    assert "RUNPATH" not in dynamic(conda, "lib/libtop.so")


def test_a_symbol_that_shares_the_rpaths_tail_survives():
    leaf = library("sdk/lib/libleaf.so")
    code = "int answer(void); int top(void) { return answer(); }"
    path = library("sdk/lib/libtop.so", code, leaf, flags=["-s", "-Wl,-rpath,/vendor/answer"])
    assert path.read_bytes().count(b"answer\0") == 1
    wheel, _ = build(recipe(rules(library="lib/libtop.so", bundled="lib/*")))
    assert call(wheel) == 42


def test_a_path_in_a_versioned_need_is_renamed_in_both_tables():
    script = ["-Wl,--version-script," + str(write("versions", "V1 { *; };"))]
    leaf = library(Path("sdk/lib/libleaf.so").absolute(), soname="", flags=script)
    library("sdk/lib/libtop.so", USES_ANSWER, leaf, soname="")
    wheel, _ = build(recipe(rules(library="lib/libtop.so", bundled="lib/*")))
    leaf.unlink()
    assert call(wheel) == 42
    assert "Library soname: [libtop.so]" in dynamic(wheel, "demo/lib/libtop.so")


def test_copies_asked_for_under_two_names_become_one_library():
    counter = "static int n; int next(void) { return ++n; }"
    real = library("sdk/lib/libcount.so.1", counter, soname="")
    shutil.copy(real, "sdk/lib/libcount.so")
    first = library(
        "sdk/lib/libfirst.so",
        "int first(void) { return next(); }",
        flags=["-Lsdk/lib", "-l:libcount.so"],
    )
    code = "int top(void) { return first() + next(); }"
    library("sdk/lib/libtop.so", code, first, flags=["-Lsdk/lib", "-l:libcount.so.1"])
    wheel, conda = build(recipe(rules(library="lib/libtop.so", bundled="lib/*")))
    assert sum(b"next" in data for name, data in contents(wheel).items() if "count" in name) == 1
    assert contents(conda)["lib/demo.libs/libcount.so"] == "libcount.so.1"
    assert call(wheel) == 3


@pytest.mark.parametrize("role", ["plugin", "library"])
def test_a_plugin_opens_by_its_file_name(role):
    library("sdk/lib/libtop.so", OPENS_PLUGIN + "int opened(void) { return !!top(); }")
    library("sdk/lib/plug.so", soname="libelse.so.1" if role == "plugin" else None)
    text = rules(library="lib/libtop.so") + rules(**{role: "lib/plug.so"})
    wheel, _ = build(recipe(FLOORS + text))
    assert call(wheel, "opened") == 1


def test_of_a_plugins_names_a_wheel_keeps_the_one_that_its_caller_spells():
    opens = OPENS_PLUGIN.replace("plug.so", "plug.so.1") + "int opened(void) { return !!top(); }"
    library("sdk/lib/libtop.so", opens)
    library("sdk/lib/plug.so.1.0", soname="")
    for name in ("plug.so", "plug.so.1"):
        Path("sdk/lib", name).symlink_to("plug.so.1.0")
    wheel, _ = build(recipe(FLOORS + rules(library="lib/libtop.so", plugin="lib/plug*")))
    assert call(wheel, "opened") == 1


def test_an_unmodified_file_must_have_a_caller_that_loads_its_needs():
    leaf = library("sdk/lib/libleaf.so")
    library("sdk/lib/plug.so", USES_ANSWER, leaf)
    library("sdk/lib/libtop.so", OPENS_PLUGIN)
    plugin = rules(plugin="lib/plug.so") + 'unmodified = true\nopened_by = "libtop.so"\n'
    folder = recipe(FLOORS + plugin + rules(library="lib/libtop.so", bundled="lib/*"))
    assert "but it is unmodified" in refusal("build", folder)
    library("sdk/lib/libtop.so", OPENS_PLUGIN, leaf)
    for package in build(folder):
        assert Path("sdk/lib/plug.so").read_bytes() in contents(package).values()
        assert verdict(package, "--no-standard")["load"]["status"] == "passed"


def test_an_executable_stack_is_refused_or_cleared():
    library("sdk/libtop.so", flags=["-zexecstack"])
    assert "`clear_execstack = true`" in refusal("build", recipe(rules(library="*.so")))
    wheel, _ = build(recipe(rules(library="*.so") + "clear_execstack = true"))
    [stack] = [
        line for line in dynamic(wheel, "demo/lib/libtop.so").splitlines() if "STACK" in line
    ]
    assert stack.split()[-2] == "RW"


def test_a_stub_is_refused_though_the_layout_would_hide_its_folder():
    library("sdk/lib/stubs/libcublas.so")
    assert "stub library" in refusal("build", recipe(rules(library="lib/**/*.so")))


@pytest.mark.parametrize(
    ("platform", "page"), [("linux-aarch64", 65536), ("android-aarch64", 16384)]
)
def test_an_edit_keeps_the_targets_page_size(platform, page):
    leaf = library("sdk/libleaf.so", platform=platform)
    library("sdk/libtop.so", USES_ANSWER, leaf, platform=platform)
    wheel = build(recipe(rules(library="*.so"), platform=platform))[0]
    loads = [
        line.split()
        for line in dynamic(wheel, "demo/lib/libtop.so").splitlines()
        if " LOAD " in line
    ]
    assert all(int(load[-1], 16) >= page for load in loads)
    assert all((int(load[1], 16) - int(load[2], 16)) % page == 0 for load in loads)


def test_a_need_comes_only_from_what_is_declared_even_if_this_machine_has_it():
    library("sdk/libtop.so", flags=["-fopenmp", "-lgomp"])
    assert "libtop.so: it needs libgomp.so.1, which nothing declares" in refusal(
        "build", recipe(rules(library="*.so"))
    )


def fat_dylib(path, code, *needs, **options):
    slices = [
        library(
            f"{name}/{Path(path).name}",
            code,
            *(f"{name}/{need}" for need in needs),
            platform=name,
            **options,
        )
        for name in ("osx-64", "osx-arm64")
    ]
    Path(path).parent.mkdir(exist_ok=True)
    data = struct.pack(">II", 0xCAFEBABE, 2)
    body = b""
    for thin in (file.read_bytes() for file in slices):
        data += struct.pack(
            ">5I", *struct.unpack_from("<II", thin, 4), 16384 + len(body), len(thin), 14
        )
        body += thin + bytes(-len(thin) % 16384)
    Path(path).write_bytes(data.ljust(16384, b"\0") + body)


@pytest.mark.parametrize(
    ("platform", "tag"), [("osx-64", "10_14_x86_64"), ("osx-arm64", "11_0_arm64")]
)
def test_a_fat_dylib_is_relinked_for_each_platform(platform, tag):
    fat_dylib("sdk/libleaf.dylib", "int answer(void) { return 42; }", soname="/opt/libleaf.dylib")
    fat_dylib("sdk/libtop.dylib", USES_ANSWER, "libleaf.dylib", soname="libtop.dylib")
    wheel, conda = build(recipe(FLOORS + rules(library="libtop*", bundled="*"), platform=platform))
    assert wheel.name.endswith(f"macosx_{tag}.whl")
    edited = extract(conda, "unpacked") / "lib/libtop.dylib"
    commands = run("llvm-objdump", "--macho", "--private-headers", edited).stdout
    for text in (
        "name @rpath/libtop.dylib",
        "name @rpath/libleaf.dylib",
        "path @loader_path/demo.libs",
    ):
        assert text in commands
    assert verdict(conda, "--static")["segments"] == {
        "name": "segments",
        "status": "passed",
        "details": [],
        "notes": [],
    }


def test_a_dylib_with_no_room_for_its_paths_is_refused():
    library("sdk/libtop.dylib", platform="osx-64")
    library("sdk/plug.dylib", platform="osx-64")
    folder = "/".join(["deep" * 50] * 30)
    text = FLOORS + rules(library="libtop*") + rules(plugin="plug*") + f'to = "{folder}"'
    assert "libtop.dylib: its header lacks" in refusal("build", recipe(text, platform="osx-64"))


def test_an_android_library_gets_no_runpath_for_a_neighbour_that_it_does_not_need():
    opens = "void *dlopen(); void *top(void) { return dlopen(0, 0); }"
    libdl = library("ndk/libdl.so", "void *dlopen() { return 0; }", platform="android-armv7a")
    top = library("sdk/libtop.so", opens, libdl, platform="android-armv7a")
    library("sdk/libother.so", platform="android-armv7a")
    [wheel] = build(recipe(rules(library="*.so"), platform="android-armv7a"))
    assert wheel.name.endswith("android_16_armeabi_v7a.whl")
    assert contents(wheel)["demo/lib/libtop.so"] == top.read_bytes()
