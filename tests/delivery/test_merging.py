"""Several sources make one tree."""

from pathlib import Path

import pytest

from generator import api
from tests.delivery.making import MULTIARCH, deb, zipped
from tests.support.commands import refusal, run, sdkpack, statuses, verdict
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, tarball, write
from tests.trees.installing import FORMATS, draft, install

SAYS_WHICH_FILE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <{header}>
int main(void) {{
    Dl_info found;
    const char *version = {function}();
    dladdr(version, &found);
    printf("%s %s", version, found.dli_fname);
}}
"""
DEBIANS = {
    "libzstd1": ("libzstd", "zstd.h", "ZSTD_versionString"),
    "liblzma5": ("liblzma", "lzma.h", "lzma_version_string"),
    "libexpat1": ("expat", "expat.h", "XML_ExpatVersion"),
}


@pytest.mark.parametrize("runtime", DEBIANS)
def test_a_real_debian_pair_is_used_from_both_formats(runtime):
    pkg_config_name, header, function = DEBIANS[runtime]
    dev = "libexpat1-dev" if runtime == "libexpat1" else f"{runtime[:-1]}-dev"
    run("apt-get", "download", runtime, dev)
    path = api.init(sorted(Path().glob("*.deb")), name="acme", license="MIT", out="acme").path
    code = SAYS_WHICH_FILE.format(header=header, function=function)
    for package in api.build(path):
        assert statuses(verdict(package, "--no-standard"))["consumers"] == "passed"
        sdk = install(package)
        flags = sdk.pkg_config("--cflags", "--libs", pkg_config_name)
        included = run("gcc", "-H", write("main.c", code), *flags, "-o", "app").stderr
        assert any(
            Path(line[2:]).resolve() == sdk.tree / "include" / header
            for line in included.splitlines()
        )
        version, file = run("./app", env={}).stdout.split()
        assert package.name.split("-")[1].removesuffix("+sdk") in version
        assert Path(file).resolve().is_relative_to(sdk.tree)


def test_packages_for_two_cpus_pair_up_by_their_architecture():
    sources = []
    for architecture, platform in (("amd64", "linux-64"), ("arm64", "linux-aarch64")):
        library(f"{architecture}/usr/lib/libacme.so.1", platform=platform)
        write(f"{architecture}-dev/usr/include/acme.h", architecture)
        sources.append(deb(architecture, "libacme1", architecture=architecture))
        sources.append(deb(f"{architecture}-dev", "libacme-dev", architecture=architecture))
    wheels = api.build(draft(sources), formats="wheel", platforms="*")
    assert [contents(wheel)["acme/include/acme.h"] for wheel in wheels] == [b"amd64", b"arm64"]


@pytest.mark.parametrize("package_format", FORMATS)
def test_an_archive_of_headers_joins_that_of_the_library_and_both_licences_stay(package_format):
    library("sdk/lib/libacme.so")
    write("sdk/LICENSE", "Of the library.")
    write("headers/include/acme.h", "int answer(void);")
    write("headers/LICENSE", "Of the headers.")
    [package] = api.build(
        draft([zipped("headers"), tarball("lib.tgz", "sdk")]), formats=package_format
    )
    licenses = {data for name, data in contents(package).items() if "licenses/" in name}
    assert licenses == {b"Of the library.", b"Of the headers."}
    code = "#include <acme.h>\nint main(void) { return answer(); }"
    app = install(package).cmake_app(
        "find_package(acme)\ntarget_link_libraries(app acme::acme)", code
    )
    run(app, env={}, status=42)


def test_an_unpacked_system_package_keeps_its_absolute_links():
    library(f"sdk/usr/{MULTIARCH}/libacme.so.1")
    Path(f"sdk/usr/{MULTIARCH}/libacme.so").symlink_to(f"/usr/{MULTIARCH}/libacme.so.1")
    [conda] = api.build(draft(), formats="conda")
    assert contents(conda)[f"opt/acme/{MULTIARCH}/libacme.so"] == "libacme.so.1"


def test_two_builds_of_one_library_are_not_merged():
    library("cpu/lib/libacme.so")
    library("gpu/lib/libacme.so", "int other(void) { return 1; }")
    details = ["--name=acme", "--version=1", "--license=MIT"]
    assert (
        "each has its own lib/libacme.so"
        in sdkpack("init", "cpu", "gpu", *details, status=2).stderr
    )
    second = '[sources.more]\npath = "../gpu"\nmerge_into = "sdk"\n'
    folder = recipe(second + rules(library="lib/*"), source='path = "../cpu"')
    assert "two different files named 'lib/libacme.so'" in refusal("build", folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('merge_into = "skd"', "cannot be merged into 'skd'"),
        ('merge_into = "more"', "cannot be merged into 'more'"),
        ('merge_into = "sdk"\nlayout = "tree"', "Remove its own"),
        ('merge_into = "sdk"\n' + rules(header="*") + 'source = "more"', "which is merged"),
    ],
)
def test_a_wrong_merge_is_refused(text, message):
    library("sdk/lib/libacme.so")
    folder = recipe(
        rules(library="lib/*") + f'source = "sdk"\n[sources.more]\npath = "../sdk"\n{text}'
    )
    assert message in refusal("build", folder, status=2)


def test_a_dev_package_alone_and_two_releases_of_one_package_are_refused():
    write("dev/usr/include/acme.h", "")
    Path("dev/usr/lib").mkdir()
    Path("dev/usr/lib/libacme.so").symlink_to("libacme.so.1")
    dev = deb("dev", "acme-dev")
    assert "Give the runtime package too" in sdkpack("init", dev, "--license=MIT", status=2).stderr
    other = dev.rename("other.deb")
    message = sdkpack("init", deb("dev", "acme-dev"), other, "--license=MIT", status=2).stderr
    assert "are both acme-dev" in message


@pytest.mark.parametrize("package_format", FORMATS)
def test_a_config_script_answers_for_the_package(package_format):
    library("disk/usr/lib/libacme.so")
    write("disk/usr/bin/acme-config", '#!/bin/sh\nprefix="/usr"\necho "$prefix/lib"\n').chmod(0o755)
    [package] = api.build(draft(deb("disk")), formats=package_format)
    sdk = install(package)
    assert Path(sdk.run("acme-config").strip()).resolve() == sdk.tree / "lib"
