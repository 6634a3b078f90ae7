"""Tells by its path what a file is for."""

import re

_CMAKE_MODULE = re.compile(r"(^|/)(Modules\w*/|Templates/|Find[^/]*\.cmake$)")
_CMAKE_CONFIG = re.compile(r"(?P<name>[\w.+-]+?)(Config|-config)\.cmake")
_EXAMPLE = re.compile(r"(^|/)(demos?|examples?|samples?|tests?)/", re.IGNORECASE)
_TEST_NAME = re.compile(r"(^|[_-])tests?[_-]|[_-]tests?(\.|$)|[a-z]Tests?(\.|$)|gtest")
_THIRD_PARTY = re.compile(
    r"(^|/)((third|3rd)[-_]?(party|libs)|deps|extern(al)?|[^/]*\.(dy)?libs)/", re.IGNORECASE
)
_DOCUMENT = re.compile(
    r"(^|/)(docs?|man|share/info|licen[cs]es|locale|gtk-doc|[\w-]*completions?|site-functions)/"
    r"|(^|/)(readme|licen[cs]e|copying|copyright|change(s|log)|news|authors|notice|release.?notes)"
    r"([-_][\w-]*)?(\.(txt|gz|html))?$"
    r"|\.(md|rst|pdf|pod)$",
    re.IGNORECASE,
)
_FOR_DEVELOPERS = re.compile(
    r"\.(cmake|h|hh|hpp|hxx|inl|c|cc|cpp|cxx|mk|a|la|lib|exp|pdb|debug|dbg|gir|packlist)$"
    r"|-gdb\.py$|\.dSYM/|(^|/)aclocal/"
    r"|(^|/)(CMakeLists\.txt|CMakeCache\.txt|Makefile[\w.]*|\w+Config\.sh|lib\w+\.settings)$"
)
_LICENSE = re.compile(
    r"licen[cs]e|copying|copyright|eula|notice|.*third.?party.?(notices|programs|licen[cs]es)",
    re.IGNORECASE,
)
HEADER_SUFFIXES = (".h", ".hh", ".hpp")
_CODE = (".h", ".hpp", ".c", ".cc", ".cpp", ".py", ".pyi", ".pyc", ".cmake")
_SETTINGS = re.compile(
    r"(^|/)etc/|\.(cfg|conf|config|env|icd|ini|json|properties|c?sh|toml|xml|ya?ml)$"
)


def is_build_file(path: str) -> bool:
    """Whether it describes the SDK to CMake or pkg-config. A module that seeks others does not."""
    return path.endswith((".cmake", ".pc")) and not _CMAKE_MODULE.search(path)


def is_example(path: str) -> bool:
    return _EXAMPLE.search(path) is not None


def is_test(path: str) -> bool:
    """Whether a binary is named as a test is."""
    return _TEST_NAME.search(path.rpartition("/")[2]) is not None


def is_debug_build(path: str) -> bool:
    """Whether it lies in a folder for the debug configuration, as vcpkg's trees have."""
    return "/debug/" in f"/{path.lower()}"


def is_third_party(path: str) -> bool:
    """Whether a file or a folder lies where the vendor keeps others' work."""
    return _THIRD_PARTY.search(path + "/") is not None


def cmake_package_name(path: str) -> str:
    """The name by which `find_package` knows a config file. Empty for any other file."""
    found = _CMAKE_CONFIG.fullmatch(path.rpartition("/")[2])
    return found["name"] if found else ""


def is_document(path: str) -> bool:
    """Whether it is for people to read. Translations count, since programs work without them."""
    return _DOCUMENT.search(path) is not None


def is_license(path: str) -> bool:
    return bool(_LICENSE.match(path.rpartition("/")[2])) and not path.endswith(_CODE)


def is_script(path: str, head: bytes) -> bool:
    """Whether a file with this path and these first bytes can be run, though it is no binary."""
    return head.startswith(b"#!") or path.lower().endswith((".bat", ".cmd"))


def is_settings(path: str) -> bool:
    return _SETTINGS.search(path) is not None


def may_be_read_at_run_time(path: str) -> bool:
    return not (is_build_file(path) or is_document(path) or _FOR_DEVELOPERS.search(path))
