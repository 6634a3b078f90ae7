"""Small SDKs that depend on their own tree in the ways that real ones do."""

import hashlib
import json
import tarfile
from pathlib import Path

from tests.support.compilers import library, program
from tests.support.sdks import write

ORIGIN = ["-Wl,-rpath,$ORIGIN"]
HEADERS = """#define _GNU_SOURCE
#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"""
READ_NUMBER = """
static int number_in(const char *path) {
  int number = -100;
  FILE *file = path ? fopen(path, "r") : 0;
  if (file) fscanf(file, "%d", &number);
  return number;
}
static char *beside(const char *name) {
  static char path[4096];
  Dl_info own;
  dladdr(beside, &own);
  strcpy(strrchr(strcpy(path, own.dli_fname), '/') + 1, name);
  return path;
}
"""
FLOORS = '[floors]\nglibc = "2.39"\n'  # Later than any that these are compiled against.
PRINTS_ACME = '#include <stdio.h>\nint acme(void); int main() { printf("%d", acme()); }'
LONG_PLACEHOLDER = "/opt/bld/_h_env" + "_placehold" * 24


def script(path, text):
    write(path, text).chmod(0o755)


def returning(expression):
    return f"{HEADERS}{READ_NUMBER} int acme(void) {{ return {expression}; }}"


def whole_sdk():
    """Built for /opt/acme. acme() adds up to 42 from data, a plugin and a bundled library."""
    part = library("sdk/third_party/libpart.so.1", "int part(void) { return 10; }")
    library("sdk/plugins/fast.so", "int plugin(void) { return 2; }", soname="")
    opened = '((int (*)())dlsym(dlopen(beside("../plugins/fast.so"), 2), "plugin"))()'
    code = returning(f'number_in(beside("../share/acme/db")) + part() + {opened}')
    main = library("sdk/lib/libacme.so.1.0", code, part, soname="libacme.so.1")
    Path("sdk/lib/libacme.so.1").symlink_to("libacme.so.1.0")
    Path("sdk/lib/libacme.so").symlink_to("libacme.so.1")
    Path("sdk/lib64").symlink_to("lib")
    tool = program("sdk/bin/tool", PRINTS_ACME, main)
    tool.write_bytes(tool.read_bytes() + b"THE PAYLOAD")
    program("sdk/libexec/helper", PRINTS_ACME, main)
    script("sdk/bin/near", '#!/bin/sh\nexec "${0%/*}/../libexec/helper"\n')
    script("sdk/bin/baked", "#!/bin/sh\nread n < '/opt/acme/share/acme/db'\necho $n \"$@\"\n")
    write("sdk/share/acme/db", "30")
    for number in range(12):
        write(f"sdk/share/acme/v1/{number}", "")
    Path("sdk/share/acme/v1/first").symlink_to("0")
    Path("sdk/share/acme/current").symlink_to("v1")
    write("sdk/include/acme.h", "int acme(void);")
    write("sdk/LICENSE", "The vendor's licence.")
    write("sdk/lib/libacme.la", "libdir='/opt/acme/lib'")
    write(
        "sdk/share/Vendor/cmake/VendorConfig.cmake",
        "add_library(Vendor::acme SHARED IMPORTED)\n"
        "set_target_properties(Vendor::acme PROPERTIES\n"
        '  IMPORTED_LOCATION "/opt/acme/lib/libacme.so.1.0"\n'
        '  INTERFACE_INCLUDE_DIRECTORIES "/opt/acme/include")\n',
    )
    write(
        "sdk/share/Vendor/cmake/VendorConfigVersion.cmake",
        "set(PACKAGE_VERSION 7)\nif(PACKAGE_FIND_VERSION LESS 8)\n"
        "  set(PACKAGE_VERSION_COMPATIBLE TRUE)\nendif()\n",
    )
    write("sdk/third_party/PartConfig.cmake", 'set(at "${CMAKE_CURRENT_LIST_DIR}/libpart.so.1")')
    about = "Description: -\nVersion: 7\n"
    write(
        "sdk/lib/pkgconfig/vendor.pc",
        f"prefix=/opt/acme\nName: vendor\n{about}Requires.private: part\n"
        "Libs: -L${prefix}/lib -lacme\nCflags: -I${prefix}/include\n",
    )
    write("sdk/lib/pkgconfig/part.pc", f"Name: part\n{about}Libs: -lpart\n")


def conda_source(more_commands=""):
    """A conda package whose library and script hold its prefix, as PREFIX does in more commands."""
    placeholder = LONG_PLACEHOLDER
    db = f"{placeholder}/share/acme/db"
    code = returning(f'number_in(getenv("ACME_DB") ? getenv("ACME_DB") : "{db}")')
    program("up/bin/tool", PRINTS_ACME, library("up/lib/libacme.so", code))
    more_commands = more_commands.replace("PREFIX", placeholder)
    script("up/bin/show", f'#!/bin/sh\nread n < "{db}"\necho $n\n{more_commands}')
    write("up/share/acme/db", "42\n")
    modes = {"lib/libacme.so": "binary", "bin/show": "text"}
    paths = []
    for path in ("bin/tool", "bin/show", "lib/libacme.so", "share/acme/db"):
        entry = {"_path": path, "sha256": hashlib.sha256(Path("up", path).read_bytes()).hexdigest()}
        if path in modes:
            entry |= {"prefix_placeholder": placeholder, "file_mode": modes[path]}
        paths.append(entry)
    write("up/info/paths.json", json.dumps({"paths_version": 1, "paths": paths}))
    write("up/info/index.json", json.dumps({"name": "up", "depends": ["__glibc >=2.17"]}))
    with tarfile.open("up-1-0.tar.bz2", "w:bz2") as archive:
        for folder in sorted(Path("up").iterdir()):
            archive.add(folder, folder.name)
    return "up-1-0.tar.bz2"
