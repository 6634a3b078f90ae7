"""A tree's DLLs and programs under wine, in conda's shell and in a Windows Python."""

import shutil
import sys
from pathlib import Path

import pytest

from generator import api
from generator.verify.conda_tools import windows_python
from tests.support import emulated
from tests.support.commands import run, verdict
from tests.support.compilers import library
from tests.support.sdks import extract, payload, write
from tests.trees.installing import draft

ZIG = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu", "-s", "-w")


@pytest.fixture
def recipe():
    """acme() needs a DLL from a subfolder, a plugin that it opens by name, and a variable."""
    part = library("sdk/third_party/part.dll", "int part(void) { return 30; }", platform="win-64")
    library("sdk/plugins/fast.dll", "int fast(void) { return 10; }", platform="win-64")
    code = """#include <windows.h>
    int part(void);
    __declspec(dllexport) int acme(void) {
      char path[999] = "";
      FARPROC fast = GetProcAddress(LoadLibraryA("fast.dll"), "fast");
      GetEnvironmentVariableA("ACME_DB", path, 999);
      int has_data = GetFileAttributesA(path) != -1;
      return part() + (fast ? fast() : 0) + 2 * has_data;
    }"""
    Path("sdk/bin").mkdir()
    run(*ZIG, "-shared", write("acme.c", code), part.with_suffix(".lib"), "-o", "sdk/bin/acme.dll")
    user = """#include <stdio.h>
    int acme(void);
    int main(int count, char **words) { printf("%d %s", acme(), words[1]); return 3; }"""
    run(*ZIG, write("tool.c", user), "sdk/bin/acme.lib", "-o", "sdk/bin/tool.exe")
    write("sdk/share/db", "")
    return draft(more='[env]\nACME_DB = "{prefix}/share/db"')


def wine(*command, **options):
    return emulated.wine(*command, **options).stdout


def test_in_conda_no_dll_is_shared_and_all_are_found(recipe):
    [package] = api.build(recipe, formats="conda")
    assert [path for path in payload(package) if path.startswith("Library/bin/")] == [
        "Library/bin/tool.bat"
    ]
    prefix = "Z:" + str(extract(package, "env")).replace("/", "\\")
    assert wine("cmd", "/c", "env\\Library\\bin\\tool.bat", "a b", status=3) == "42 a b"

    shutil.copy("sdk/bin/tool.exe", "app.exe")
    commands = [
        "@echo off",
        f"set CONDA_PREFIX={prefix}",
        "call env\\etc\\conda\\activate.d\\acme-sdk.bat",
        "app.exe activated",
        "call env\\etc\\conda\\deactivate.d\\acme-sdk.bat",
        "echo [%ACME_DB%] %PATH%",
    ]
    write("session.bat", "\r\n".join(commands) + "\r\n")
    output = wine("cmd", "/c", "session.bat")
    assert output.startswith("42 activated[]")
    assert "opt" not in output.removeprefix("42 activated").replace(str(Path.cwd()), "")
    assert verdict(package, "--no-standard")["load"]["status"] == "passed"


def test_in_a_wheel_load_and_the_launcher_make_all_dlls_reachable(recipe):
    python = windows_python()
    extract(*api.build(recipe, formats="wheel"), "site")
    assert wine(python, "-c", "import acme; print(acme.load().acme())", cwd="site").strip() == "42"
    launch = "import sys, acme.__main__ as m; sys.argv = ['tool.exe', 'a b']; m.run_program()"
    assert wine(python, "-c", launch, cwd="site", status=3) == "42 a b"
