"""One recipe makes several packages, which install into one tree."""

import os
import re
import sys
from pathlib import Path

import pytest

from generator import api
from tests.rendering.comparing import BUILDERS, essence, wheel_essence
from tests.support.commands import refusal, run, sdkpack, statuses, verdict, without_sdkpack
from tests.support.compilers import library, program
from tests.support.sdks import contents, index_json, payload, recipe, rules, tarball, write
from tests.support.tools import conda_install, conda_tool, pip_install, site_packages

large = pytest.mark.large
CORE = """
#include <dlfcn.h>
int base(void) { return 40; }
int acme(void) {
    void *self = dlopen("libacme.so.1", RTLD_NOW | RTLD_GLOBAL);
    void *plugin = dlopen("libcpu.so", RTLD_NOW);
    return plugin ? ((int (*)(void))dlsym(plugin, "device"))() : 0;
}
"""
PARTS = """
[floors]
glibc = "2.34"

[parts.cpu]
match = ["lib/libcpu.so*"]

[parts.tools]
match = ["bin/*"]
requires = ["cpu"]

[parts.dev]
requires = ["tools"]

[needs."libz.so.1"]
conda = "libzlib"
part = "cpu"

[test]
part = "tools"
commands = [{ run = "tool", status = 42 }]
python = "assert load().acme() == 42"
source = "user.c"
"""


def acme(parts=PARTS):
    """The plugin takes a symbol from the core without linking it."""
    core = library("sdk/lib/libacme.so.1", CORE, flags=["-Wl,-rpath,$ORIGIN"])
    Path("sdk/lib/libacme.so").symlink_to("libacme.so.1")
    library("sdk/lib/libcpu.so", "int device(void) { return base() + 2; }", library("libz.so.1"))
    program("sdk/bin/tool", "int main() { return acme(); }", core)
    write("sdk/include/acme.h", "int acme(void);")
    tarball("sdk.tgz", "sdk")
    text = rules(library="lib/libacme.so*", program="bin/*", header="include/**") + parts
    folder = recipe(text, name="acme", source='path = "../sdk.tgz"\nlayout = "tree"')
    write(folder / "user.c", "#include <acme.h>\nint main(void) { return acme() != 42; }")
    return folder


def test_under_pip_the_core_finds_a_part_and_outlives_it():
    api.build(acme(), formats="wheel")
    python = pip_install("venv", "--find-links=dist", "acme[tools]")

    def answer():
        return run(python, "-c", "import acme; print(acme.load().acme())", env={}).stdout

    assert answer() == "42\n"
    run(python.with_name("tool"), env={}, status=42)
    run(python, "-c", "import acme; acme.load('libcpu.so')")
    assert not (site_packages(python) / "acme/include").exists()
    run(
        sys.executable, "-m", "pip", "--python", python, "uninstall", "-y", "acme-cpu", "acme-tools"
    )
    assert answer() == "0\n"


def test_under_conda_the_core_finds_a_part_and_outlives_it():
    packages = api.build(acme(), formats="conda")
    main, cpu, *_ = packages
    assert "libzlib" in index_json(cpu)["depends"]
    assert "libzlib" not in index_json(main)["depends"]
    prefix = conda_install("env", packages, "acme-tools")
    run(prefix / "bin/tool", env={}, status=42)
    remove = [conda_tool("micromamba"), "remove", "-y", "--no-rc", "--no-prune-deps", "-p", prefix]
    run(*remove, "acme-cpu", env=os.environ | {"MAMBA_ROOT_PREFIX": f"{prefix}-root"})
    code = f"import ctypes; print(ctypes.CDLL('{prefix}/opt/acme/lib/libacme.so').acme())"
    assert run(sys.executable, "-c", code).stdout == "0\n"


@pytest.mark.parametrize("package_format", ["wheel", "conda"])
def test_each_part_verifies_and_no_two_share_a_file(package_format):
    packages = api.build(acme(), formats=package_format)
    paths = [path for package in packages for path in payload(package)]
    assert len(paths) == len(set(paths))
    _, cpu, tools, dev = (verdict(one, "--no-standard", "--strict") for one in packages)
    assert statuses(cpu)["load"] == statuses(dev)["consumers"] == "passed"
    assert tools["tests"]["details"] == ["2 tests of the recipe ran"]
    assert dev["tests"]["details"] == ["1 test of the recipe ran"]
    assert statuses(verdict(packages[1], "--static"))["symbols"] == "passed"
    Path("alone").mkdir()
    alone = packages[1].rename(Path("alone", packages[1].name))
    assert statuses(verdict(alone, "--static"))["symbols"] == "not run"


@pytest.mark.parametrize("plain", [True, pytest.param(False, marks=large)])
def test_a_wheel_script_gives_the_wheels_of_build(plain):
    folder = acme()
    api.render(folder, plain=plain)
    run("rendered/acme/default/linux-64/wheel/build_wheel.sh", "out", env=without_sdkpack())
    for direct in api.build(folder, formats="wheel"):
        assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)


@large
@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("recipe_format", BUILDERS)
def test_a_conda_builder_gives_the_packages_of_build(recipe_format, plain):
    folder = acme()
    api.render(folder, plain=plain, recipe_format=recipe_format)
    built, _ = BUILDERS[recipe_format]("rendered/acme/default/linux-64/conda", "out")
    direct = sorted(api.build(folder, formats="conda"))
    assert list(map(essence, built)) == list(map(essence, direct))


@pytest.mark.parametrize(
    ("parts", "message", "status"),
    [
        ('[parts.a]\nmatch = ["lib/libacme*"]', "give [parts.a] always = true", 1),
        (
            '[parts.a]\nmatch = ["lib/libacme*"]\n[parts.b]\nmatch = ["bin/*"]',
            'requires = ["a"]',
            1,
        ),
        ('[parts.a]\nmatch = ["lib/libgpu.so"]', "matches no packaged file", 1),
        (
            '[parts.dev]\n[needs."libz.so.1"]\nhost = "zlib"\npart = "dev"',
            "which the part dev has",
            1,
        ),
        ("[parts.a]", "has no files", 2),
        ('[parts.dev]\nrequires = ["dev"]', "in a cycle", 2),
        ('[parts.dev]\nrequires = ["cpu"]', "which is no part", 2),
    ],
)
def test_a_division_that_would_not_work_is_refused(parts, message, status):
    assert message in refusal("build", acme(parts), "--format=wheel", status=status)


def test_the_refusal_of_a_large_wheel_names_parts_that_work():
    def bulk(seed):
        return f'__asm__(".section .rodata; .incbin \\"{seed}\\"; .text");'

    for name in "abc":
        Path(name).write_bytes(os.urandom(400_000))
    first = library("sdk/lib/liba.so", bulk("a") + "int a() { return 40; }")
    second = library("sdk/lib/libb.so", bulk("b") + "int b() { return 2; }")
    library("sdk/lib/libdemo.so", bulk("c") + "int all() { return a() + b(); }", first, second)
    folder = recipe(rules(library="lib/libdemo.so", bundled="lib/*"))
    [wheel] = api.build(folder, formats="wheel")
    message = sdkpack("publish", wheel, "--to=site", "--max-size=0.5", status=1).stderr
    text = (folder / "recipe.toml").read_text() + re.search(r"\[parts\..*", message, re.DOTALL)[0]
    write(folder / "recipe.toml", text)
    wheel, conda = (api.build(folder, formats=name) for name in ("wheel", "conda"))
    assert (len(wheel), len(conda)) == (3, 1)
    sdkpack("publish", *wheel, "--to=site", "--max-size=0.5")
    sdkpack("verify", *wheel)
    python = pip_install("venv", "--find-links=dist", "demo")
    assert run(python, "-c", "import demo; print(demo.load().all())").stdout == "42\n"
    assert (
        "No split helps"
        in sdkpack("publish", *wheel, "--to=other", "--max-size=0.1", status=1).stderr
    )


@large
def test_openvino_as_a_core_and_a_cpu_plugin_runs_an_inference():
    text = 'extends = "openvino"\n[parts.cpu]\nmatch = ["**/*cpu_plugin.so"]\n'
    text += '[test]\nsource = "infer.cpp"\nprints = "42"\n'
    folder = write("split/recipe.toml", text + 'part = "cpu"\n').parent
    write(
        folder / "infer.cpp", (Path(__file__).parents[2] / "recipes/openvino/infer.cpp").read_text()
    )
    main_wheel, cpu_wheel, _, cpu_conda = api.build(folder, compression="fast")
    assert not any("cpu_plugin" in name for name in contents(main_wheel))
    for package in (cpu_wheel, cpu_conda):
        assert verdict(package, "--no-standard")["tests"]["status"] == "passed"


def test_a_move_that_pip_would_lose_a_file_by_is_refused():
    library("sdk/lib/libdemo.so")
    library("sdk/lib/libmore.so")

    def publish(number, parts, *options, status=0):
        folder = recipe(rules(library="lib/*") + parts, package=f"build = {number}")
        return sdkpack(
            "publish", *api.build(folder, formats="wheel"), "--to=site", *options, status=status
        ).stderr

    optional = '[parts.more]\nmatch = ["lib/libmore.so"]\n'
    publish(0, "")
    assert "libmore.so moves from demo to demo-more" in publish(
        1, optional + "always = true", status=1
    )
    publish(1, optional)
    assert "libmore.so moves from demo-more to demo" in publish(2, "", status=1)
    publish(2, "", "--allow-moves")
    publish(3, "")


def test_a_program_outlives_the_dev_part_that_it_was_built_with():
    library("sdk/lib/libdemo.so")
    library("sdk/lib/libmore.so")
    parts = '[parts.dev]\n[parts.more]\nmatch = ["lib/libmore.so"]\n'
    _, dev, _ = api.build(recipe(rules(library="lib/*") + parts), formats="wheel")
    assert statuses(verdict(dev))["consumers"] == "passed"
    python = pip_install("venv", "--find-links=dist", "demo[dev]")
    pc = site_packages(python) / "demo/lib/pkgconfig/demo.pc"
    flags = run("pkg-config", "--libs", pc).stdout.split()
    app = program("app", "int main() { return answer(); }", flags=flags)
    run(sys.executable, "-m", "pip", "--python", python, "uninstall", "-y", "demo-dev")
    run(app.absolute(), env={}, status=42)
