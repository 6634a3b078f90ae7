"""The package's own CMake and pkg-config files, which work wherever it is installed or moved."""

import re
from posixpath import basename, dirname

from packaging.version import Version

from generator.archives.tree import relative_path
from generator.model.plan import Plan
from generator.model.steps import Write
from generator.sdk.build_files import library_stem
from generator.vendoring.folders import ROOT, folders
from generator.vendoring.offers.interface import KEEP_LINKED, STOP_KEEPING, Interface
from generator.vendoring.offers.vendor_files import (
    CMakePackage,
    cmake_text,
    forwarding,
)

_CMAKE_CONFIG = """\
# Defines {target}, which links the SDK's public libraries, and any targets for just one.
include(CMakeFindDependencyMacro)
{dependencies}get_filename_component(_sdk_root "${{CMAKE_CURRENT_LIST_DIR}}/{root}" ABSOLUTE)
function(_sdk_add_target target)
  if(TARGET ${{target}})
    return()
  endif()
  add_library(${{target}} INTERFACE IMPORTED)
  foreach(folder {includes})
    if(IS_DIRECTORY "${{folder}}")
      set_property(TARGET ${{target}} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${{folder}}")
    endif()
  endforeach()
  set_property(TARGET ${{target}} PROPERTY INTERFACE_LINK_LIBRARIES ${{ARGN}})
  set_property(TARGET ${{target}} PROPERTY INTERFACE_COMPILE_DEFINITIONS {defines})
{link_folder}endfunction()
{definitions}unset(_sdk_root)
"""
_CMAKE_LINK_FOLDER = "  set_property(TARGET ${{target}} PROPERTY INTERFACE_LINK_DIRECTORIES {})\n"
_CMAKE_TARGET = "_sdk_add_target({target} {libraries})\n"
_CMAKE_VERSION = """\
set(PACKAGE_VERSION "{version}")
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_GREATER PACKAGE_FIND_VERSION_MAX
      OR (PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX
        AND PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "EXCLUDE"))
    set(PACKAGE_VERSION_COMPATIBLE FALSE)
  endif()
elseif(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""
_PKG_CONFIG = """\
root=${{pcfiledir}}/{root}

Name: {name}
Description: The {name} SDK
Version: {version}
Cflags: {cflags}
Libs: {libs}
"""


def cmake_files(plan: Plan, interface: Interface, vendors: CMakePackage | None) -> list[Write]:
    """A config file and its version file.

    `vendors` is the vendor's CMake package of the same name, which these would otherwise hide.
    """
    version = Version(plan.version).public
    cmake_folder = f"{folders(plan).static}/cmake/{plan.sdk}"
    config = _cmake_config(plan, interface, cmake_folder)
    version_check = _CMAKE_VERSION.format(version=version)
    if vendors:
        if dirname(vendors.config) == cmake_folder and vendors.name == plan.sdk:
            return []  # CMake finds that one first.
        config = forwarding(vendors, vendors.config, cmake_folder) + config
        if vendors.version:
            version_check = forwarding(vendors, vendors.version, cmake_folder)
    return [
        Write(f"{cmake_folder}/{plan.sdk}-config.cmake", config.encode()),
        Write(f"{cmake_folder}/{plan.sdk}-config-version.cmake", version_check.encode()),
    ]


def pkg_config_file(plan: Plan, interface: Interface) -> Write:
    folder = f"{folders(plan).static}/pkgconfig"
    text = _PKG_CONFIG.format(
        root=relative_path("", folder),
        name=plan.sdk,
        version=Version(plan.version).public,
        cflags=" ".join(map(_pkg_config_word, interface.compiler_flags)),
        libs=" ".join(map(_pkg_config_word, interface.linker_flags)),
    )
    return Write(f"{folder}/{plan.sdk}.pc", text.encode())


def pkg_config_anchor(plan: Plan) -> Write:
    """For the main package, if another part has the pkg-config files."""
    text = "Programs that were linked through pkg-config find the libraries from this folder.\n"
    path = f"{folders(plan).static}/pkgconfig/{plan.sdk}.keep"
    return Write(path, text.encode(), reason="keeps a folder that programs' rpaths lead through")


def _cmake_config(plan: Plan, interface: Interface, folder: str) -> str:
    root = relative_path("", folder)
    hints = {name: f"${{CMAKE_CURRENT_LIST_DIR}}/{root}/{at}" for name, at in plan.uses.items()}
    targets = {plan.sdk: interface.linked}
    for path in interface.offered:
        stem = library_stem(basename(path))
        if path not in interface.linked or len(interface.linked) > 1:
            targets.setdefault(re.sub(r"[^\w+-]", "_", stem), (path,))
    definitions = [
        _CMAKE_TARGET.format(
            target=f"{plan.sdk}::{name}",
            libraries=" ".join(
                [*_link_items(paths, interface), *(f"{other}::{other}" for other in hints)]
            ),
        )
        for name, paths in targets.items()
    ]
    for position, paths in enumerate(targets.values()):
        if position and paths[0] in interface.in_parts:
            definitions[position] = (
                f"if(EXISTS {_cmake_path(paths[0])})\n  {definitions[position]}endif()\n"
            )
    # CMake turns a framework among the include folders into -F.
    includes = [*interface.include_dirs, *(one.bundle for one in interface.frameworks.values())]
    shared = interface.shared_folder
    return _CMAKE_CONFIG.format(
        target=f"{plan.sdk}::{plan.sdk}",
        root=root,
        dependencies="".join(
            f'find_dependency({name} CONFIG HINTS "{hint}")\n' for name, hint in hints.items()
        ),
        includes=" ".join(map(_cmake_path, includes)),
        defines=" ".join(f'"{cmake_text(define)}"' for define in interface.defines),
        link_folder=_CMAKE_LINK_FOLDER.format(_cmake_path(shared)) if shared else "",
        definitions="".join(definitions),
    )


def _link_items(paths: tuple[str, ...], interface: Interface) -> list[str]:
    kept = [_cmake_path(path) for path in paths if path in interface.kept]
    others = [_cmake_path(path) for path in paths if path not in interface.kept]
    others += map(_cmake_path, interface.runtimes)
    return [KEEP_LINKED, *kept, STOP_KEEPING, *others] if kept else others


def _cmake_path(path: str) -> str:
    return f'"${{_sdk_root}}/{cmake_text(path)}"'


def _pkg_config_word(flag: str) -> str:
    return ROOT.join(re.sub(r"([^\w/.,:=+-])", r"\\\1", part) for part in flag.split(ROOT))
