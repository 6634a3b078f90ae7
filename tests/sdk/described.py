"""An SDK from descriptions of its binaries, so that a test needs no compiler."""

from posixpath import basename

from generator.analysis.contents import vendors_contents
from generator.archives.tree import Member
from generator.binaries import Binary
from generator.binaries.model import Import
from generator.model.platforms import PLATFORMS, BinaryFormat
from generator.sdk.sdk import Sdk


def elf(*needed, soname=None, rpath="", content=None, kind="library", opens=""):
    """By default its SONAME is its file name, and its bytes are like no other file's."""

    def at(path):
        imports = {"dlopen": Import("", "", False)} if opens else {}
        binary = Binary(
            BinaryFormat.ELF,
            kind,
            "x86_64",
            soname=basename(path) if soname is None else soname,
            needed=needed,
            rpath=tuple(filter(None, rpath.split(":"))),
            imports=lambda: imports,
        )
        data = (content or path).encode().hex().encode() + f"\0{opens}\0".encode()
        return Member.of(data), binary

    return at


def link(target):
    return lambda _: (Member.link_to(target), None)


def text(content=""):
    return lambda _: (Member.of(content), None)


def sdk_of(described, plugins=()):
    made = {path: make(path) for path, make in described.items()}
    files = {path: member for path, (member, _) in made.items()}
    binaries = {path: binary for path, (_, binary) in made.items() if binary}
    return Sdk(vendors_contents(files, PLATFORMS["linux-64"], binaries), plugins)
