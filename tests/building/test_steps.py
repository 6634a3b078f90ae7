"""`build --dry-run`, and the steps that it shows."""

from pathlib import Path

from generator import api
from generator.model.steps import CopyFile, CopyFolder
from tests.support.commands import build, sdkpack
from tests.support.hosting import hosted
from tests.support.sdks import DEMO_RULES, contents, demo_sdk, recipe, tarball, write


def test_a_dry_run_shows_the_steps_and_writes_neither_packages_nor_pins():
    tarball("sdk.tgz", demo_sdk())
    with hosted() as url:
        shown = sdkpack("build", recipe(source=f'url = "{url}/sdk.tgz"'), "--dry-run").stdout
    assert not Path("dist").exists() and not Path("demo/recipe.lock").exists()
    for line in (
        "dist/demo-1.2.0+sdk-py3-none-manylinux_2_5_x86_64.whl",
        "  copy   sdk:vendor-1.2.0/lib/libdemo.so.1.2.0 -> demo/lib/libdemo.so.1",
        "  link   lib/libdemo.so -> libdemo.so.1",
        "  edit   lib/libdemo.so.1.2.0: it has an rpath that names the vendor's machine",
        "           set the rpath to $ORIGIN/demo.libs",
    ):
        assert line in shown.splitlines()


def test_the_steps_account_for_every_file_of_the_packages():
    demo_sdk()
    planned = api.dry_run(recipe())
    wheel, conda = build("demo")
    in_wheel, in_conda = ({step.destination for step in package.steps} for package in planned)
    assert [package.path.absolute() for package in planned] == [wheel, conda]
    assert contents(wheel).keys() ^ in_wheel == {"demo-1.2.0+sdk.dist-info/RECORD"}
    assert in_conda <= contents(conda).keys()
    assert all(name.startswith("info/") for name in contents(conda).keys() - in_conda)


def header_steps():
    [package] = api.dry_run(recipe(DEMO_RULES), formats="conda")
    return [step for step in package.steps if step.destination.startswith("include")]


def test_a_folder_is_one_step_if_it_has_few_exceptions():
    demo_sdk()
    for name in ("whole/a.h", "whole/deep/b.h", "part/c.h", "part/.DS_Store"):
        write(f"sdk/include/{name}", name)
    assert {(type(step), step.path) for step in header_steps()} == {
        (CopyFolder, "include/whole"),
        (CopyFile, "include/part/c.h"),
        (CopyFile, "include/demo/demo.h"),
    }
    for number in range(9):
        write(f"sdk/include/{number}.h", "")
    Path("sdk/include/alias.h").symlink_to("0.h")
    assert header_steps() == [
        CopyFolder("sdk", "include", "include", "header", without=("alias.h", "part/.DS_Store")),
        CopyFile("sdk", "include/0.h", "include/alias.h", "header", executable=False),
    ]
