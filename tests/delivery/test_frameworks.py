"""Apple's frameworks. No Mac runs these: zig's linker and the simulated loader stand in."""

import re
from pathlib import Path

import pytest

from generator import api
from tests.delivery.making import zipped
from tests.support.commands import run, verdict
from tests.support.compilers import ANSWER, library, zig_program
from tests.support.sdks import contents, extract, write
from tests.support.traps import USES_ANSWER
from tests.trees.installing import draft

USER = "#include <Acme/Acme.h>\nint main(void) { return answer(); }"


def framework(folder, name="Acme", code=ANSWER, *needs, installed="@rpath"):
    """A versioned one for both of macOS's CPUs."""
    bundle, inside = Path(folder, f"{name}.framework"), f"{name}.framework/Versions/A/{name}"
    slices = [
        library(
            f"slices/{platform}/{name}.dylib",
            code,
            *(f"slices/{platform}/{need}.dylib" for need in needs),
            soname=f"{installed}/{inside}",
            platform=platform,
        )
        for platform in ("osx-64", "osx-arm64")
    ]
    write(bundle / f"Versions/A/Headers/{name}.h", "int answer(void);")
    write(bundle / "Versions/A/Resources/Info.plist", "<plist/>")
    run(
        next(Path("/usr/bin").glob("llvm-lipo*")),
        "-create",
        *slices,
        "-output",
        Path(folder, inside),
    )
    (bundle / "Versions/Current").symlink_to("A")
    for link in (name, "Headers", "Resources"):
        (bundle / link).symlink_to(f"Versions/Current/{link}")
    return bundle


def finds_its_needs(app):
    """Whether each @rpath name of a program leads to a file."""
    listing = run("llvm-objdump", "--macho", "--private-headers", app).stdout
    rpaths, names = re.findall(r" path (\S+)", listing), re.findall(r"name @rpath/(\S+)", listing)
    return names and all(any(Path(rpath, name).is_file() for rpath in rpaths) for name in names)


@pytest.mark.parametrize("given", [Path, zipped])
def test_a_framework_stays_whole_and_can_be_linked_both_ways(given):
    packages = api.build(draft(given(framework("."))), platforms="*")
    assert len(packages) == 4
    for package in packages[2:]:
        verdict(package, "--static")
        top = extract(package, package.suffix) / (
            "acme" if package.suffix == ".whl" else "opt/acme"
        )
        assert (top / "Acme.framework/Resources/Info.plist").read_text() == "<plist/>"
        assert (top / "Acme.framework/Versions/Current").is_symlink() == (package.suffix != ".whl")
        [pc] = Path(package.suffix).absolute().rglob("acme.pc")
        own_flags = run("pkg-config", "--cflags", "--libs", pc).stdout.split()
        for flags in (own_flags, [f"-F{top}", "-framework", "Acme", f"-Wl,-rpath,{top}"]):
            assert finds_its_needs(zig_program("app", USER, "osx-arm64", *flags))


def test_frameworks_that_were_built_for_the_systems_folder_find_each_other():
    framework("sdk/deps", "Base", installed="/Library/Frameworks")
    framework("sdk", "Acme", USES_ANSWER, "Base", installed="/Library/Frameworks")
    for package in api.build(draft(), platforms="osx-arm64"):
        assert verdict(package, "--static")["needs"]["status"] == "passed"
        [binary] = extract(package, package.suffix).rglob("Versions/A/Acme")
        linked = run("llvm-objdump", "--macho", "--dylibs-used", binary).stdout
        assert re.findall(r"\S+\.framework\S+ ", linked) == [
            f"@rpath/{name}.framework/Versions/A/{name} " for name in ("Acme", "Base")
        ]


def test_each_platform_of_an_xcframework_gets_its_own_part():
    framework("sdk/Acme.xcframework/macos-arm64_x86_64")
    for platform in ("ios-arm64", "iossimulator-arm64"):
        bundle = Path("sdk/Acme.xcframework", platform, "Acme.framework")
        write(bundle / "Headers/Acme.h", "")
        library("a.dylib", soname="@rpath/Acme.framework/Acme", platform=platform).rename(
            bundle / "Acme"
        )
    wheels = api.build(draft(), formats="wheel", platforms="*")
    assert len(wheels) == 4
    for wheel in wheels:
        assert (
            len({name.split("/")[2] for name in contents(wheel) if "Acme.framework/" in name}) == 1
        )


@pytest.mark.large
def test_hermes_needs_no_edit():
    name = run("npm", "pack", "--silent", "hermes-engine-darwin@0.5.3").stdout.strip()
    packages = api.build(api.init(name, out="hermes").path, platforms="*")
    assert len(packages) == 4
    for package in packages:
        verdict(package, "--no-standard")
        [bundle] = extract(package, package.name + ".files").rglob("hermes.framework")
        for inside in ("hermes", "Headers/hermes.h", "Resources/Info.plist", "Versions/0/hermes"):
            assert (bundle / inside).is_file()
