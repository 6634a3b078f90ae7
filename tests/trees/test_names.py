"""In a wheel, every name of a library still resolves, and to one copy of it."""

import sys
from pathlib import Path

import pytest

from generator import api
from generator.model.platforms import PLATFORMS
from generator.verify.emulation import compiled_probe, emulator_for
from tests.support.commands import run, statuses, verdict
from tests.support.compilers import library, program, static_library
from tests.support.sdks import contents, extract, recipe, rules, write
from tests.support.tools import pip_install
from tests.support.traps import USES_ANSWER
from tests.trees.installing import answer, draft, packaged
from tests.trees.sdks import HEADERS, ORIGIN, PRINTS_ACME, returning

COUNTER = "static int n; int next(void) { return ++n; }"


def counter_with_links(flags=()):
    real = library("sdk/lib/libback.so.1.2", COUNTER, soname="libback.so.1", flags=flags)
    Path("sdk/lib/libback.so.1").symlink_to("libback.so.1.2")
    Path("sdk/lib/libback.so").symlink_to("libback.so.1")
    return real


@pytest.mark.parametrize("has_versions", [False, True])
@pytest.mark.parametrize("layout", ["tree", "roles"])
def test_linked_and_opened_names_share_one_copy(layout, has_versions):
    script = write("versions", "BACK_1 { global: *; };")
    back = counter_with_links([f"-Wl,--version-script={script}"] if has_versions else [])
    calls = [f'((int (*)())dlsym(dlopen("libback.so{end}", 2), "next"))()' for end in ("", ".1.2")]
    main = library(
        "sdk/lib/libacme.so", returning(f"({calls[0]}, {calls[1]}, next())"), back, flags=ORIGIN
    )
    program("sdk/bin/tool", PRINTS_ACME, main)
    original = main.read_bytes()
    text = rules(library="lib/*.so*", program="bin/*")
    recipe(text, name="acme", source=f'path = "../sdk"\nlayout = "{layout}"')
    sdk = packaged("wheel")
    done = run(sdk.bin / "tool", env={})
    assert (done.stdout, done.stderr) == ("3", "")
    if layout == "roles" or not has_versions:
        assert (sdk.tree / "lib/libacme.so").read_bytes() == original
    [wheel] = Path("dist").glob("*.whl")
    assert statuses(verdict(wheel))["auditwheel"] == "passed"
    if layout == "tree":
        code = '#include <stdio.h>\nint next(void); int main() { printf("%d", next()); }'
        flags = [f"-L{sdk.tree}/lib", "-lback", f"-Wl,-rpath,{sdk.tree}/lib"]
        done = run(program("app", code, flags=flags).absolute(), env={})
        assert (done.stdout, done.stderr) == ("1", "")


def test_a_name_that_is_put_together_at_run_time_resolves():
    counter_with_links()
    code = f"""{HEADERS} int acme(void) {{
      char name[99];
      sprintf(name, "lib%s.so", getenv("BACK"));
      return ((int (*)())dlsym(dlopen(name, 2), "next"))();
    }}"""
    program("sdk/bin/tool", PRINTS_ACME, library("sdk/lib/libacme.so", code))
    draft()
    assert packaged("wheel").run("tool", env={"BACK": "back"}) == "1"


@pytest.mark.parametrize("platform", ["linux-aarch64", "linux-armv7l"])
def test_a_stand_in_loads_on_other_cpus(platform):
    part = library("sdk/third_party/libpart.so.1", platform=platform)
    library("sdk/lib/libacme.so", USES_ANSWER, part, platform=platform)
    [wheel] = api.build(draft(), formats="wheel")
    stand_in = extract(wheel, "site") / "acme/third_party/libpart.so.1"
    assert b"answer" not in stand_in.read_bytes()
    probe = [*emulator_for(PLATFORMS[platform]).command, compiled_probe(PLATFORMS[platform])]
    assert "returned 42" in run(*probe, "answer", "int", stand_in).stdout


def bundling(name, number, rule=""):
    part = library(f"{name}/third_party/libpart.so.1", f"int part(void) {{ return {number}; }}")
    library(f"{name}/lib/lib{name}.so", "int value(void) { return part(); }", part)
    text = rules(library="lib/*", bundled="third_party/*") + rule
    folder = recipe(text, name=name, source=f'path = "../../{name}"', folder=f"recipes/{name}")
    [wheel] = api.build(folder, formats="wheel")
    return wheel


def test_two_wheels_each_run_their_own_build_of_one_soname():
    python = pip_install("venv", bundling("one", 1), bundling("two", 2))
    code = """import one, two
print(one.load().value(), two.load().value(), two.load("libpart.so.1").part())"""
    assert run(python, "-Werror", "-c", code).stdout == "1 2 2\n"


@pytest.mark.parametrize("rule", ["keep_name = true", "unmodified = true"])
def test_a_bundled_library_can_keep_its_name(rule):
    held = contents(bundling("one", 1, rule))
    assert held["one/lib/libpart.so.1"] == Path("one/third_party/libpart.so.1").read_bytes()


def test_openmp_keeps_its_name_so_that_a_process_has_one():
    openmp = library("sdk/third_party/libiomp5.so")
    library("sdk/lib/libacme.so", "int acme(void) { return answer(); }", openmp)
    [wheel] = api.build(draft(), formats="wheel")
    assert contents(wheel)["acme/third_party/libiomp5.so"] == openmp.read_bytes()


def test_a_wheel_that_installs_into_the_environments_lib_can_supply_a_need():
    runtime = library("rt/rt-1.data/data/lib/librt9.so.1")
    write("rt/rt-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: rt\nVersion: 1\n")
    write(
        "rt/rt-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any"
    )
    run(sys.executable, "-m", "wheel", "pack", "rt")
    supplier = "rt-1-py3-none-any.whl"
    program(
        "sdk/bin/tool", PRINTS_ACME, library("sdk/lib/libacme.so", returning("answer()"), runtime)
    )
    path = draft()
    answer(path, "librt9.so.1", 'pypi = "rt==1"\nfolder = "../../../lib"')
    python = pip_install("venv", supplier, *api.build(path, formats="wheel"))
    assert run(python.with_name("tool"), env={}).stdout == "42"
    assert run(python, "-c", "import acme; print(acme.load().acme())").stdout == "42\n"
    path.write_text(path.read_text().replace("../../../lib", "../../../../elsewhere"))
    with pytest.raises(api.UsageError, match="For the environment's own lib"):
        api.build(path, formats="wheel")


def test_a_bundled_library_that_nothing_links_still_loads_by_its_soname():
    library("sdk/lib/libacme.so")
    library("sdk/third_party/libother.so.3")
    Path("sdk/third_party/libother.so").symlink_to("libother.so.3")
    draft()
    folder = packaged("wheel").tree / "third_party"
    code = "int answer(void); int main(void) { return answer(); }"
    run(
        program(
            Path("app").absolute(), code, flags=[f"-L{folder}", "-lother", f"-Wl,-rpath,{folder}"]
        ),
        status=42,
    )


def test_a_link_to_a_static_library_is_no_second_copy_in_a_wheel():
    static_library("sdk/lib/libacme-1.a", "linux-64")
    Path("sdk/lib/libacme.a").symlink_to("libacme-1.a")
    draft()
    link = packaged("wheel").tree / "lib/libacme.a"
    assert link.stat().st_size < 100
    run(
        program(
            Path("app").absolute(), "int answer(void); int main(void) { return answer(); }", link
        ),
        status=42,
    )


def test_a_plugin_with_a_need_of_the_hosts_can_take_symbols_from_its_caller():
    library("sdk/lib/libacme.so")
    code = "int f(void) { return answer() + of_the_host(); }"
    outside = library("outside/libhost.so", "int of_the_host() {}")
    library("sdk/lib/plugins/one.so", code, outside)
    draft(more=f'search = ["{outside.absolute().parent}"]')  # Its need is the draft's last table.
    [wheel] = api.build("./acme", formats="wheel")
    assert verdict(wheel, "--no-standard")["load"]["status"] == "passed"
