"""What a vendor's own files state."""

import pytest

from generator.archives.tree import Member
from generator.sdk.build_files import include_subfolders, stems_to_link
from generator.sdk.python_commands import entry_points
from generator.sdk.sysroots import sysroots_in

PKG_CONFIG = """\
prefix=/usr
name=acme
Libs: -L${prefix}/lib -l${name} \\
  -l:libextra.so.1
Libs.private: -lhidden
Cflags: -I${prefix}/include/${name}-2
"""
TARGETS = "add_library(Acme::core SHARED IMPORTED)\nadd_library(Acme::gpu MODULE IMPORTED)\n"
LOCATIONS = """\
set_target_properties(Acme::core PROPERTIES
  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/bin/core.dll"
  )
set_target_properties(Acme::gpu PROPERTIES
  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/x/libgpu.so"
  )
list(APPEND _cmake_import_check_files_for_Acme::gpu "${_IMPORT_PREFIX}/x/libgpu.so" )
find_library(ACME_C NAMES acme_c PATHS "${here}")
"""


def test_pkg_config_states_what_a_program_links_and_includes():
    files = {"acme.pc": Member.of(PKG_CONFIG)}
    assert stems_to_link(files) == {"acme", "extra"}
    assert include_subfolders(files) == {"acme-2"}


def test_cmake_states_its_libraries_but_a_module_is_none():
    files = {"Targets.cmake": Member.of(TARGETS), "Targets-release.cmake": Member.of(LOCATIONS)}
    assert stems_to_link(files) == {"core", "acme_c"}


def test_only_well_formed_commands_are_entry_points():
    stated = Member.of(
        "[console_scripts]\r\na-tool.py = a.cli:App.main [extra]\r\nbad = a;b:c\r\n"
        "[pytest11]\r\nplugin = a:b\r\n[gui_scripts]\r\nwindow=a:gui\r\n"
    )
    assert entry_points(stated) == {"a-tool.py": ("a.cli", "App.main"), "window": ("a", "gui")}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("arm/libc/usr/include/stdio.h arm/libc/lib/libc.so.6", ["arm/libc"]),
        ("avr/include/stdio.h avr/lib/v5/libc.a avr/bin/ld", ["avr/include", "avr/lib"]),
        ("sysroot/include/stdio.h sysroot/lib/libacme.so", []),
        ("usr/include/stdio.h usr/lib/libc.so", []),
    ],
)
def test_a_sysroot_is_known_by_its_c_library(paths, expected):
    assert sysroots_in(dict.fromkeys(paths.split(), Member.of(""))) == expected
