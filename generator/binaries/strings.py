"""Finds the file names and the paths that a file spells out, be it a binary or text.

Each pattern starts with a fixed character, which lets a search run at the speed of memory.
"""

import re
from collections.abc import Iterator

from generator.archives.tree import Buffer, Member
from generator.binaries import elf

_DATA_SECTIONS = (b".rodata", b".data", b".lrodata")
_LONGEST_NAME = 255
_SUFFIX_IN_BINARY = re.compile(rb"\.\w{1,12}(?=\0)")
_LAST_PART_IN_BINARY = re.compile(rb"/[\w+-]{3,}(?=\0)")
_SUFFIX_IN_TEXT = re.compile(rb"\.(so(\.\d+)*|dylib)(?![\w.])")
_LIBRARY_STEM = re.compile(rb"(?!lib%)[A-Za-z]\w\w[\w.+%-]*")
_PATH_CHARACTERS = re.compile(rb"[\w.+/%{}-]*")
# In a binary, a path must be a whole string or an item of a list. Others are parts of messages.
_PATH_IN_BINARY = re.compile(rb"/(?<![ -9<-~]/)[\w.+@-]+/[\w.+@/-]+")
_PATH_IN_TEXT = re.compile(rb"/(?:(?<![\w.+@/%})>*~-]/)|(?<=-[IL]/))[\w.+@-]+/[\w.+@/-]+")
# What follows a drive's letter. Only a folder's name may have spaces, so that a path ends in text.
_PATH_ON_DRIVE = re.compile(rb":(?<=\b[A-Za-z]:)([\\/]+[\w.+@()-]+( [\w.+@()-]+)*)+[\\/]+[\w.+@-]+")
_WIDE_PATH_ON_DRIVE = re.compile(rb":\0(?<=[A-Za-z]\0:\0)[\\/]\0([ -~]\0)+")
_TEXT_SAMPLE = 4096


def is_text(member: Member) -> bool:
    return b"\0" not in member.head(_TEXT_SAMPLE)


def file_names(member: Member) -> set[str]:
    """The names that have a suffix, each with the folders before it. In text, libraries' alone."""
    return _words_ending(member, _SUFFIX_IN_TEXT if is_text(member) else _SUFFIX_IN_BINARY)


def library_names(member: Member, suffix: str) -> set[str]:
    """The whole strings of a binary that are a library's name, or a format for one."""
    ending = re.compile(rb"\.%s(\.(\d+|%%[ds]))*(?=\0)" % suffix.encode())
    names = set()
    with member.view() as data:
        for match in _matches(ending, data):
            start = data.rfind(b"\0", max(0, match.start() - _LONGEST_NAME), match.start()) + 1
            if start and _LIBRARY_STEM.fullmatch(data, start, match.start()):
                names.add(data[start : match.end()].decode())
    return names


def paths_without_suffix(member: Member) -> set[str]:
    """The strings of a binary that end like `%s/kernels`."""
    return _words_ending(member, _LAST_PART_IN_BINARY)


def absolute_paths(member: Member, *, with_drives: bool = False) -> set[str]:
    """Those of two parts or more. One that starts at a drive is given with forward slashes."""
    pattern = _PATH_IN_TEXT if is_text(member) else _PATH_IN_BINARY
    with member.view() as data:
        paths = {match[0].decode() for match in _matches(pattern, data)}
        on_drives = set(_paths_on_drives(data)) if with_drives else set()
    return paths.difference(path[len("C:") :] for path in on_drives) | on_drives


def _paths_on_drives(data: Buffer) -> Iterator[str]:
    wide = [data[one.start() - 2 : one.end() : 2] for one in _WIDE_PATH_ON_DRIVE.finditer(data)]
    for text in (data, *wide):
        for match in _PATH_ON_DRIVE.finditer(text):
            yield re.sub(r"[\\/]+", "/", text[match.start() - 1 : match.end()].decode())


def holds(member: Member, text: str) -> bool:
    """Whether the text is anywhere among the file's strings."""
    with member.view() as data:
        return any(data.find(text.encode(), start, end) >= 0 for start, end in _ranges(data))


def has_match(member: Member, pattern: re.Pattern[bytes]) -> bool:
    with member.view() as data:
        return any(pattern.search(data, start, end) for start, end in _ranges(data))


def _words_ending(member: Member, ending: re.Pattern[bytes]) -> set[str]:
    words = set()
    with member.view() as data:
        for match in _matches(ending, data):
            backwards = data[max(0, match.end() - _LONGEST_NAME) : match.end()][::-1]
            if word := _PATH_CHARACTERS.match(backwards):
                words.add(word[0][::-1].decode())
    return words


def _matches(pattern: re.Pattern[bytes], data: Buffer) -> Iterator[re.Match[bytes]]:
    for start, end in _ranges(data):
        yield from pattern.finditer(data, start, end)


def _ranges(data: Buffer) -> list[tuple[int, int]]:
    """Where to look. An ELF file's strings are a small part of it, and its sections say which."""
    if data[: len(elf.MAGIC)] == elf.MAGIC and elf.identify(data):
        sections = elf.Elf(data).sections()
        if any(section.name == b".text" for section in sections):
            return [
                (section.offset, section.offset + section.size)
                for section in sections
                if section.size and section.name.startswith(_DATA_SECTIONS)
            ]
    return [(0, len(data))]
