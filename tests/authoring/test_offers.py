"""`init` offers what the vendor offers."""

import tomllib
import zipfile
from pathlib import Path

import pytest

from generator import api
from generator.drafting.commands import commands_of
from generator.drafting.headers import header_rules
from generator.drafting.roles import Roles
from tests.sdk.described import elf, sdk_of, text
from tests.support.commands import run, statuses, verdict
from tests.support.compilers import library, program, static_library
from tests.support.sdks import contents, write
from tests.support.traps import USES_ANSWER
from tests.trees.installing import FORMATS, draft, install, packaged

SCRIPT = text("#!/bin/sh\n")
PROGRAM = elf(kind="program")


def roles_in(files, stated=()):
    roles = Roles(sdk_of(files), "acme", set(stated), may_bundle=True, has_commands=False)
    return {
        library.file: "on request" if library in roles.on_request else role
        for library, role in roles.roles.items()
    }


def test_the_vendors_build_files_say_which_libraries_are_public():
    files = {
        "lib/libacme.so": elf(),
        "lib/libcore.so": elf("libinner.so"),
        "lib/codecs/libpng_codec.so": elf(),
        "lib/codecs/libjpeg_codec.so": elf(),
        "other/libinner.so": elf(),
    }
    assert list(roles_in(files, stated=["core", "png_codec"]).items()) == [
        ("lib/libcore.so", "library"),
        ("lib/codecs/libpng_codec.so", "library"),
        ("lib/libacme.so", "on request"),
        ("lib/codecs/libjpeg_codec.so", "plugin"),
    ]


def test_without_those_no_library_below_the_main_one_is_public():
    files = {
        "lib/libacme.so": elf("libtransport.so"),
        "lib/libacme_c.so": elf("libacme.so"),
        "lib/acme/libtransport.so": elf(),
        "lib/acme/libib.so": elf(),
        "lib/acme/libib_mlx.so": elf("libib.so"),
        "lib/glibc-hwcaps/x86-64-v3/libacme.so": elf(),
        "debug/lib/libacme.so": elf(),
        "third_party/libz.so": elf(),
    }
    assert roles_in(files) == {
        "lib/libacme.so": "library",
        "lib/libacme_c.so": "library",
        "lib/acme/libib_mlx.so": "plugin",
        "third_party/libz.so": "bundled",
    }


@pytest.mark.parametrize(
    ("offered", "others"),
    [
        ({"bin/node": PROGRAM, "bin/npm": SCRIPT}, {"lib/modules/x/bin/semver": SCRIPT}),
        ({"pkg/bin/a": PROGRAM, "pkg/tools/b": PROGRAM}, {"pkg/arm-none/bin/ld": PROGRAM}),
        ({"bin/x64/a": PROGRAM, "b": PROGRAM}, {"libexec/c": PROGRAM, "debug/bin/a": PROGRAM}),
        ({"lib/postgresql/16/bin/psql": PROGRAM}, {"lib/postgresql/16/lib/helper": PROGRAM}),
        ({"a-1.data/data/bin/a": PROGRAM, "a-1.data/scripts/b": SCRIPT}, {"a/x/y/bin/c": SCRIPT}),
    ],
)
def test_commands_come_from_the_top_bin(offered, others):
    files = offered | others
    assert commands_of(sdk_of(files), files) == list(offered)


def test_a_launcher_is_offered_in_place_of_the_helper_that_it_runs():
    scripts = {"sass/sass": '#!/bin/sh\nexec "$here/src/dart"', "sass/install": "#!/bin/sh\ncp a b"}
    sdk = sdk_of({"sass/src/dart": PROGRAM} | {path: text(scripts[path]) for path in scripts})
    for path in scripts:
        sdk.contents.files[path] = sdk.contents.files[path].with_mode(executable=True)
    assert commands_of(sdk, sdk.contents.files) == ["sass/sass"]


def include_folders(headers, build_files=None):
    files = sdk_of({path: text(content) for path, content in headers.items()}).contents.files
    rules = header_rules(files, sorted(files), build_files or {})
    return {rule.match: rule.include for rule in rules}


def test_headers_show_the_further_folders_that_they_take():
    assert include_folders(
        {
            "include/acme/acme.h": '#include <base.h>\n#include "near.h"\n#include <time.h>\n',
            "include/acme/near.h": "#include <twice.h>\n#include <with_system.h>",
            "include/base-2/base.h": "# include <baseconfig.h>",
            "lib/base-2/include/baseconfig.h": "",
            "include/util/time.h": "",
            "include/util/with_system.h": "",
            "include/a/twice.h": "",
            "include/b/twice.h": "",
        }
    ) == {"include/**": ("base-2",), "lib/base-2/include/**/*.{h,hh,hpp}": ()}


def test_what_only_a_plugin_needs_is_a_note_and_load_works_without_it(caplog):
    caplog.set_level("INFO")
    verbs = library("gone/libverbs.so.1")
    library("sdk/lib/libacme.so")
    infiniband = library("sdk/lib/modules/libib.so", USES_ANSWER, verbs)
    library("sdk/lib/modules/libmlx.so", "", infiniband)
    assert tomllib.loads(draft().read_text())["needs"] == {"libverbs.so.1": {"optional": True}}
    assert "only plugins, such as libib.so, need libverbs.so.1" in caplog.text
    python = packaged("wheel").python
    assert run(python, "-c", "import acme; print(acme.load().answer())").stdout == "42\n"


def test_a_public_library_may_not_have_an_optional_need():
    library("sdk/libacme.so", USES_ANSWER, library("gone/libverbs.so.1"))
    recipe = draft()
    recipe.write_text(recipe.read_text().replace("undecided =", "optional = true #"))
    with pytest.raises(api.SdkpackError, match="it is no plugin, and it needs libverbs"):
        api.build(recipe)


def source_wheel(requires=""):
    native = program("native", 'int main() { puts("native"); }')
    path = Path("acme_tool-1.0-py3-none-linux_x86_64.whl")
    info = "acme_tool-1.0.dist-info"
    commands = "tool = acme_tool:main\nacme-diff = acme_tool.diff:App.main"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.write(native, "acme_tool/bin/tool")
        wheel.writestr("acme_tool/__init__.py", "ANSWER = 42")
        wheel.writestr("acme_tool/diff.py", "import sys\nclass App: main = lambda: sys.argv[1]")
        script = (
            "#!/usr/bin/env python\nimport acme_tool, sys\nprint(acme_tool.ANSWER, sys.argv[1:])"
        )
        wheel.writestr("acme_tool-1.0.data/scripts/acme-run", script)
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{commands}\n")
        wheel.writestr(f"{info}/METADATA", f"Name: acme-tool\nVersion: 1.0\n{requires}")
    return path


@pytest.mark.parametrize("package_format", FORMATS)
def test_a_source_wheels_commands_run(package_format):
    [package] = api.build(draft(source_wheel()), formats=package_format)
    sdk = install(package, solve=True)
    assert sdk.run("tool") == "native\n"
    assert sdk.run("acme-run", "a b") == "42 ['a b']\n"
    assert run(sdk.bin / "acme-diff", "failed", env={}, status=1).stderr == "failed\n"


def test_commands_that_need_other_python_packages_are_named(caplog):
    [wheel] = api.build(draft(source_wheel("Requires-Dist: numpy>=2\n")), formats="wheel")
    assert "the commands acme-diff, acme-run: their Python code requires numpy" in caplog.text
    assert b"acme-run" not in contents(wheel)["acme-1.0+sdk.dist-info/entry_points.txt"]


def test_a_debug_tree_is_kept_and_not_offered():
    for top in ("sdk", "sdk/debug"):
        library(f"{top}/lib/libacme.so", f"int answer(void) {{ return {len(top)}; }}")
    draft()
    sdk = packaged("wheel")
    assert (sdk.tree / "debug/lib/libacme.so").is_file()
    assert [flag for flag in sdk.pkg_config("--libs", "acme") if "/debug/" in flag] == []


@pytest.mark.parametrize("target", ["linux-64", "linux-aarch64"])
def test_a_toolchain_keeps_its_sysroot_byte_for_byte(target):
    program("sdk/bin/cross-cc", "int main() {}")
    root = Path("sdk/cross/sysroot")
    write(root / "usr/include/stdio.h", "")
    write(root / "usr/lib/libc.so", "INPUT(/lib/libc.so.6)")
    loader = library(root / "lib/ld-other.so.2", platform=target)
    library(root / "lib/libc.so.6", "", loader, platform=target, flags=["-Wl,-rpath,/build"])
    library("sdk/cross/lib64/libstdc++.so.6", platform=target)
    static_library("sdk/lib/gcc/libgcc.a", target)
    wheel, conda = api.build(draft())
    assert "x86_64" in wheel.name
    for package, top in ((wheel, "acme"), (conda, "opt/acme")):
        held = contents(package)
        for path in filter(Path.is_file, Path("sdk").rglob("*")):
            assert held[f"{top}/{path.relative_to('sdk')}"] == path.read_bytes()
    checks = statuses(verdict(wheel))
    assert (checks["start"], checks["auditwheel"]) == ("passed", "not run")
