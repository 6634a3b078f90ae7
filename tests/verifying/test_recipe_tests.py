"""A recipe's [test] table: commands, Python, and C or C++, in `verify` and the conda builders."""

import json
from pathlib import Path

import pytest

from generator import api
from tests.rendering.comparing import BUILDERS
from tests.support.commands import build, refusal, sdkpack, statuses, verdict
from tests.support.compilers import library, program, windows_program, zig_program
from tests.support.sdks import contents, recipe, rules, write

TREE = 'path = "../sdk"\nlayout = "tree"'
TOOL = """
int answer(void); int printf(const char *, ...);
int main(int count, char **words) { printf("%d for %s\\n", answer(), words[1]); return count - 2; }
"""
USER = '#include <stdio.h>\n#include <acme.h>\nint main(void) { printf("is %d", answer()); }\n'
TESTS = """
[test]
commands = [
  { run = "tool {version}", prints = "42 for 1.2.0" },
  { run = "tool a b", status = 1 },
  { run = 'cat "$SDK_PREFIX/share/db" | tr a-z A-Z', prints = "DATA" },
]
python = '''
    answer = load().answer()
    assert f"{answer}" == "42"
    assert load("libacme.so").answer() == 42
'''
"""
SOURCE = 'source = "user.c"\nprints = "is 42"\n'


def acme(tests, platform="linux-64", more=""):
    foreign = None if platform == "linux-64" else platform
    libacme = library("sdk/lib/libacme.so", platform=foreign)
    if foreign:
        zig_program("sdk/bin/tool", TOOL, platform, libacme)
    else:
        program("sdk/bin/tool", TOOL, libacme)
    write("sdk/include/acme.h", '#ifdef __cplusplus\nextern "C"\n#endif\nint answer(void);\n')
    write("sdk/share/db", "data")
    text = rules(library="lib/*", program="bin/*", header="include/**")
    folder = recipe(
        f'[floors]\nglibc = "2.34"\n{text}{more}{tests}', source=TREE, platform=platform
    )
    write(folder / "user.c", USER)
    write(folder / "user.cpp", USER)
    return folder


def test_each_kind_runs_in_both_formats_with_the_recipe_gone():
    folder = acme(TESTS + SOURCE)
    packages = build(folder)
    (folder / "user.c").unlink()
    for package in packages:
        assert verdict(package, "--no-standard")["tests"]["details"] == [
            "5 tests of the recipe ran"
        ]


@pytest.mark.parametrize(
    ("test", "failure"),
    [
        (
            'commands = [{ run = "tool x", prints = "43" }]',
            "`tool x`: it does not print '43':\n  42 for x",
        ),
        ('commands = [{ run = "tool x y" }]', "`tool x y`: it exits with status 1:"),
        ('commands = [{ run = "sleep 99" }]', "`sleep 99`: it hangs"),
        ('python = "assert load().answer() == 43"', "AssertionError"),
        ('source = "user.cpp"\nprints = "is 43"', "the C++ test: it does not print 'is 43'"),
        ('source = "user.c"\nflags = ["-Danswer=gone"]', "undefined reference to `gone'"),
    ],
)
def test_a_test_that_does_not_hold_fails_and_shows_its_output(test, failure):
    [wheel] = build(acme(f"[test]\n{test}"), "--format", "wheel")
    checks = verdict(wheel, "--no-standard", "--time-limit", "5", status=1)
    assert [name for name, status in statuses(checks).items() if status == "failed"] == ["tests"]
    assert failure in checks["tests"]["details"][0]


def test_a_program_of_this_machine_does_not_pass_for_the_packages():
    [wheel] = build(acme('[test]\ncommands = [{ run = "tar --version" }]'), "--format", "wheel")
    check = verdict(wheel, "--no-standard")["tests"]
    assert check["status"] == "not run"
    assert "tests only this machine" in check["details"][0]


def test_a_header_of_this_machine_does_not_pass_for_the_packages():
    library("sdk/lib/libglob.so")
    folder = recipe(rules(library="lib/*") + '[test]\nsource = "user.c"')
    write(folder / "user.c", "#include <glob.h>\nint main(void) { return 0; }")
    [wheel] = build(folder, "--format", "wheel")
    [failure] = verdict(wheel, "--no-standard", status=1)["tests"]["details"]
    assert failure.endswith("only with this machine's /usr/include/glob.h.")


def test_they_run_in_a_folder_whose_name_is_not_ascii(monkeypatch):
    packages = build(acme(TESTS + SOURCE))
    Path("é ü").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("é ü").absolute()))
    for package in packages:
        checks = statuses(verdict(package, "--no-standard", "--strict"))
        assert (checks["consumers"], checks["tests"]) == ("passed", "passed")


def test_for_another_cpu_commands_and_programs_run_under_qemu():
    [wheel] = build(
        acme(TESTS + SOURCE, "linux-aarch64"), "--platform=linux-aarch64", "--format=wheel"
    )
    checks = verdict(wheel, "--no-standard")
    assert checks["start"]["details"] == ["1 program can start under qemu"]
    assert checks["tests"]["details"] == [
        "the Python test: this machine has no Python for the package's platform"
    ]


def test_for_windows_each_kind_runs_under_wine():
    dll = library("sdk/lib/acme.dll", platform="win-64")
    windows_program(
        "sdk/bin/tool.exe", "int answer(void); int start(void) { return answer(); }", dll
    )
    write("sdk/include/acme.h", "int answer(void);")
    text = rules(library="lib/*.dll", static="lib/*.lib", program="bin/*.exe", header="include/**")
    text += '[test]\ncommands = [{ run = "tool", status = 42 }]\n'
    text += 'python = "assert load().answer() == 42"\n' + SOURCE
    write(recipe(text, source=TREE, platform="win-64") / "user.c", USER)
    for package in build("./demo", "--platform", "win-64"):
        checks = verdict(package, "--no-standard")
        assert checks["tests"]["details"] == ["3 tests of the recipe ran under wine"]
        assert statuses(checks)["start"] == "passed"


def test_a_command_keeps_its_name_in_a_wheel_that_adds_the_variants():
    folder = acme(TESTS, more="[variants]\ncpu = {}\ngpu = {}\n")
    [wheel] = build(folder, "--variant", "cpu", "--format", "wheel")
    assert statuses(verdict(wheel, "--no-standard"))["tests"] == "passed"


def test_of_a_split_pair_the_package_with_the_headers_gets_the_compiled_test():
    runtime, dev = build(acme(TESTS + SOURCE, more="[conda]\nsplit = true\n"), "--format", "conda")
    assert verdict(runtime, "--no-standard")["tests"]["details"] == ["4 tests of the recipe ran"]
    assert verdict(dev, "--no-standard")["tests"]["details"] == ["1 test of the recipe ran"]
    requires = [
        json.loads(contents(one)["info/test/test_time_dependencies.json"]) for one in (runtime, dev)
    ]
    assert requires == [["python >=3.9"], ["python >=3.9", "c-compiler"]]


def test_conda_build_runs_them_too():
    [package] = build(acme(TESTS.replace("DATA", "OTHER")), "--format", "conda")
    [failure] = verdict(package, status=1)["conda-build"]["details"]
    assert failure.endswith("it does not print 'OTHER':\n  DATA")


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=pytest.mark.large), "v1"])
def test_a_feedstock_runs_them_with_condas_own_compiler(recipe_format):
    sdkpack("feedstock", acme(TESTS + SOURCE), "--out=stock", "--recipe-format", recipe_format)
    _, log = BUILDERS[recipe_format]("stock/recipe", "out")
    for title in ("`tool a b`", "the Python test", "the C test"):
        assert f"passed: {title}" in log


def test_a_changed_test_file_changes_the_packages_fingerprint():
    folder = acme("[test]\n" + SOURCE)

    def fingerprint():
        [wheel] = api.build(folder, formats="wheel")
        return json.loads(contents(wheel)["demo/sdkpack.json"])["fingerprint"]

    before = fingerprint()
    (folder / "user.c").write_bytes(b"\xef\xbb\xbf" + USER.replace("\n", "\r\n").encode())
    assert fingerprint() == before
    write(folder / "user.c", USER + "// More.")
    assert fingerprint() != before


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("", "[test] tests nothing"),
        ('function = "answer"', "test has no `returns`"),
        ("returns = 1", "tests nothing"),
        ('python = "pass"\nprints = "x"', "test has no `source`"),
        ('python = "def"', "test.python is not Python"),
        ('source = "gone.c"', "gone.c is missing"),
        ('source = "user.rs"', "must end in one of .c"),
        ('commands = ["tool"]', "test.commands[1] must be a table"),
        ('commands = [{ run = " " }]', "is empty"),
    ],
)
def test_a_wrong_table_is_refused(test, message):
    Path("sdk").mkdir()
    assert message in refusal("build", recipe(f"[test]\n{test}", source=TREE), status=2)
