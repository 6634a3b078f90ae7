"""Wraps a folder as vendors do, with the real tools."""

import shutil
from pathlib import Path

from tests.support.commands import run
from tests.support.compilers import library, program
from tests.support.sdks import tarball, write
from tests.trees.sdks import PRINTS_ACME

MULTIARCH = "lib/x86_64-linux-gnu"
RPM_PAYLOADS = ["w9.gzdio", "w9.bzdio", "w2.xzdio", "w2.lzdio", "w19.zstdio", "w0.ufdio"]
_SPEC = """
Name: acme
Version: 2.1
Release: 1
Summary: -
License: MIT
%description
%install
cp -a {folder}/. %{{buildroot}}
%post
touch {mark}
%files
/{top}/*
"""


def acme(folder="sdk"):
    """A library under two names, a program that links it, a hard link and a header."""
    folder = Path(folder)
    libacme = library(folder / "lib/libacme.so.1", "int acme(void) { return 42; }")
    (folder / "lib/libacme.so").symlink_to("libacme.so.1")
    program(folder / "bin/tool", PRINTS_ACME, libacme)
    (folder / "include/twin.h").hardlink_to(write(folder / "include/acme.h", "int acme(void);"))
    return folder


def mark():
    """What a script of the vendor's would make, if it were run."""
    return Path("was-run").absolute()


def deb(folder, name="acme", compression="xz", architecture="amd64", depends="libc6"):
    fields = f"Package: {name}\nVersion: 1:2.1-3\nArchitecture: {architecture}\n"
    write(
        f"{folder}/DEBIAN/control", f"{fields}Depends: {depends}\nMaintainer: -\nDescription: -\n"
    )
    write(f"{folder}/DEBIAN/postinst", f"#!/bin/sh\ntouch {mark()}\n").chmod(0o755)
    path = Path(f"{name}_{architecture}.deb")
    run("dpkg-deb", f"-Z{compression}", "--build", folder, path)
    shutil.rmtree(f"{folder}/DEBIAN")
    return path


def rpm(folder, payload="w9.gzdio"):
    [top] = (path.name for path in Path(folder).iterdir())
    write("acme.spec", _SPEC.format(folder=Path(folder).absolute(), top=top, mark=mark()))
    macros = [f"_topdir {Path('rpm').absolute()}", f"_binary_payload {payload}"]
    macros += ["__os_install_post %{nil}", "_build_id_links none"]
    run("rpmbuild", "-bb", *(f"--define={macro}" for macro in macros), "acme.spec")
    [built] = Path("rpm").rglob("*.rpm")
    return built.rename("acme.rpm")


def makeself(folder, *options):
    run("makeself", "--quiet", *options, folder, "acme.run", "Acme", "touch", mark())
    return Path("acme.run")


def after_stub(archive):
    path = Path("install.sh")
    path.write_bytes(f"#!/bin/sh\ntouch {mark()}\nexit\n".encode() + Path(archive).read_bytes())
    return path


def zipped(folder, *options, name="sdk.zip"):
    run("zip", "-qry", *options, name, folder)
    return Path(name)


def nested(folder):
    """A zip that holds a tarball, and a licence beside it."""
    write("outer/LICENSE", "The vendor's licence.")
    tarball("outer/acme-linux.tar.gz", folder)
    return zipped("outer")


def under(top, folder):
    """The folder's files, where a system package would put them."""
    Path("disk", top).parent.mkdir(parents=True, exist_ok=True)
    run("cp", "-a", folder, Path("disk", top))
    return "disk"


WRAPPERS = {
    "deb": lambda sdk: deb(under("usr", sdk)),
    "rpm": lambda sdk: rpm(under("opt/vendor/acme", sdk)),
    "makeself": makeself,
    "stub-tar": lambda sdk: after_stub(tarball("sdk.tgz", sdk)),
    "stub-zip": lambda sdk: after_stub(zipped(sdk)),
    "nested": nested,
}
