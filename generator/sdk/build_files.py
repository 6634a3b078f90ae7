"""What a vendor's CMake and pkg-config files state: the libraries to link, and include folders."""

import re
from collections.abc import Mapping

from generator.archives.tree import Member

_LIBRARY_STEM = re.compile(r"(?:/lib|\s-l:?(?:lib)?|/(?=[\w+-]+\.(?:dll|lib)\b))([\w+-]+)")
_SOUGHT_LIBRARY = re.compile(r'find_library\(\s*\S+\s+(?:NAMES\s+)?"?([\w+-]+)', re.IGNORECASE)
_MODULE_TARGET = re.compile(r"add_library\((\S+) MODULE IMPORTED")
# A subfolder of the headers, as the vendor's CMake and pkg-config files name one.
_INCLUDE_FOLDER = re.compile(r"(?:\}|-I\S*?)/include/+([\w./+-]*\w)")
_LONGEST_FIELD = 4096


def library_stem(file_name: str) -> str:
    """What comes between `lib` and the first dot."""
    stem, _, _ = file_name.removeprefix("lib").partition(".")
    return stem


def is_only_for_bundled(text: str, stems_by_role: Mapping[str, set[str]]) -> bool:
    """Whether a CMake or pkg-config file names a bundled library, and no public one."""
    named = set(_LIBRARY_STEM.findall(text))
    return named.isdisjoint(stems_by_role["library"]) and bool(named & stems_by_role["bundled"])


def stems_to_link(build_files: Mapping[str, Member]) -> set[str]:
    """The stems of the libraries that these files have a program link."""
    texts = {path: _text_of(member) for path, member in build_files.items()}
    # CMake exports a plugin too, as a module. That is declared in one file, and located in another.
    modules = [name for text in texts.values() for name in _MODULE_TARGET.findall(text)]
    about_a_module = re.compile(rf"\([^()]*(?:{'|'.join(map(re.escape, modules))})\s[^()]*\)")
    stems: set[str] = set()
    for path, text in texts.items():
        if path.endswith(".pc"):
            stems.update(_LIBRARY_STEM.findall(_pkg_config_field(text, "Libs")))
        else:
            commands = about_a_module.sub("", text) if modules else text
            stems.update(_LIBRARY_STEM.findall(commands), _SOUGHT_LIBRARY.findall(commands))
    return stems


def include_subfolders(build_files: Mapping[str, Member]) -> set[str]:
    """The folders under `include` that these files put on a compiler's path."""
    folders: set[str] = set()
    for path, member in build_files.items():
        text = _text_of(member)
        flags = _pkg_config_field(text, "Cflags") if path.endswith(".pc") else text
        folders.update(_INCLUDE_FOLDER.findall(flags))
    return folders


def _pkg_config_field(text: str, field: str) -> str:
    """With the file's own variables filled in."""
    variables: dict[str, str] = {}

    def filled(value: str) -> str:
        value = re.sub(r"\$\{(\w+)\}", lambda name: variables.get(name[1], ""), value)
        return value[:_LONGEST_FIELD]

    text = re.sub(r"\\\r?\n", "", text)
    for name, value in re.findall(r"^(\w+)\s*=\s*(\S*)", text, re.MULTILINE):
        variables[name] = filled(value)
    return " " + filled(" ".join(re.findall(rf"^{field}\s*:(.*)", text, re.MULTILINE)))


def _text_of(member: Member) -> str:
    return member.read().decode(errors="replace")
