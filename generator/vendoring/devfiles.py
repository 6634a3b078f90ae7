"""CMake and pkg-config files that find the package wherever it is installed or moved."""

import posixpath
import re
from posixpath import basename, dirname

from packaging.version import Version

from generator.model.plan import Plan
from generator.model.platforms import BinaryFormat
from generator.model.record import Record
from generator.model.steps import Write
from generator.vendoring.folders import folders

_CMAKE_CONFIG = """\
# Defines {target}, which links the SDK's public libraries.
include(CMakeFindDependencyMacro)
{dependencies}if(NOT TARGET {target})
  get_filename_component(_sdk_root "${{CMAKE_CURRENT_LIST_DIR}}/{root}" ABSOLUTE)
  add_library({target} INTERFACE IMPORTED)
  foreach(_sdk_path {includes})
    if(IS_DIRECTORY "${{_sdk_path}}")
      set_property(TARGET {target} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${{_sdk_path}}")
    endif()
  endforeach()
  set_property(TARGET {target} PROPERTY INTERFACE_LINK_LIBRARIES {libraries})
  set_property(TARGET {target} PROPERTY INTERFACE_COMPILE_DEFINITIONS {defines})
  unset(_sdk_root)
endif()
"""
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


def development_files(plan: Plan, record: Record) -> list[Write]:
    """A CMake config file, its version file, and a pkg-config file."""
    version = Version(plan.version).public
    cmake_folder = f"{folders(plan).static}/cmake/{plan.sdk}"
    pkg_config_folder = f"{folders(plan).static}/pkgconfig"
    pkg_config = _PKG_CONFIG.format(
        root=posixpath.relpath(".", pkg_config_folder),
        name=plan.sdk,
        version=version,
        cflags=" ".join(map(_pkg_config_word, record.cflags)),
        libs=" ".join(map(_pkg_config_word, record.libs)),
    )
    texts = {
        f"{cmake_folder}/{plan.sdk}-config.cmake": _cmake_config(plan, record, cmake_folder),
        f"{cmake_folder}/{plan.sdk}-config-version.cmake": _CMAKE_VERSION.format(version=version),
        f"{pkg_config_folder}/{plan.sdk}.pc": pkg_config,
    }
    return [Write(path, text.encode()) for path, text in texts.items()]


def compiler_flags(plan: Plan, include_dirs: tuple[str, ...]) -> tuple[str, ...]:
    """`${root}` stands for site-packages or the conda prefix."""
    includes = [f"-I${{root}}/{folder}" for folder in include_dirs]
    defines = [f"-D{define}" for define in plan.defines]
    return (*includes, *defines)


def linker_flags(plan: Plan, link: tuple[str, ...]) -> tuple[str, ...]:
    flags = []
    for path in link:
        folder = f"${{root}}/{dirname(path)}"
        if plan.platform.binary_format == BinaryFormat.ELF:
            # A wheel has no unversioned link for a plain -l to find.
            flags += [f"-L{folder}", f"-l:{basename(path)}"]
        else:
            flags.append(f"${{root}}/{path}")
        if not path.endswith((".a", ".lib")):
            flags.append(f"-Wl,-rpath,{folder}")
    return tuple(dict.fromkeys(flags))


def _cmake_config(plan: Plan, record: Record, folder: str) -> str:
    def paths(items: tuple[str, ...]) -> str:
        return " ".join(f'"${{_sdk_root}}/{_cmake_text(item)}"' for item in items)

    root = posixpath.relpath(".", folder)
    hints = {name: f"${{CMAKE_CURRENT_LIST_DIR}}/{root}/{at}" for name, at in plan.uses.items()}
    return _CMAKE_CONFIG.format(
        target=f"{plan.sdk}::{plan.sdk}",
        root=root,
        dependencies="".join(
            f'find_dependency({name} CONFIG HINTS "{hint}")\n' for name, hint in hints.items()
        ),
        includes=paths(record.include_dirs),
        libraries=" ".join([paths(record.link), *(f"{name}::{name}" for name in hints)]),
        defines=" ".join(f'"{_cmake_text(define)}"' for define in plan.defines),
    )


def _cmake_text(text: str) -> str:
    return re.sub(r'([\\"$;])', r"\\\1", text)


def _pkg_config_word(flag: str) -> str:
    parts = flag.split("${root}")
    return "${root}".join(re.sub(r"([^\w/.,:=+-])", r"\\\1", part) for part in parts)
