"""Libraries for musl, which its real loader loads."""

import sys
from pathlib import Path

from packaging.version import Version

from generator import api
from generator.model.platforms import PLATFORMS
from generator.verify.emulation import musl_release
from tests.support.commands import refusal, run, sdkpack, statuses, verdict
from tests.support.sdks import extract, recipe, rules, write
from tests.trees.installing import answer, draft

USES_PDFIUM = """
void FPDF_InitLibrary(void), *FPDF_CreateNewDocument(void);
void *FPDFPage_New(void *, int, double, double);
int FPDF_GetPageCount(void *);
int main(void) {
    FPDF_InitLibrary();
    void *document = FPDF_CreateNewDocument();
    FPDFPage_New(document, 0, 100, 100);
    return FPDF_GetPageCount(document);
}
"""


def compiled(path, code, *flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if ".so" in path:
        flags += ("-shared", "-fPIC", f"-Wl,-soname,{Path(path).name}")
    run("musl-gcc", "-w", "-xc", "-", "-xnone", "-o", path, *flags, input=code)
    return path


def test_a_program_searches_for_what_its_library_opens():
    compiled("sdk/lib/extra/libpart.so", "int part(void) { return 42; }")
    code = '#include <dlfcn.h>\nint acme(void) { return dlopen("libpart.so", RTLD_NOW) ? 42 : 1; }'
    compiled("sdk/bin/tool", "int main() { return acme(); }", compiled("sdk/lib/libacme.so", code))
    [wheel] = api.build(draft())
    tool = extract(wheel, "site") / "acme/bin/tool"
    tool.chmod(0o755)
    run(tool, env={}, status=42)


def musl_sdk(body="return part();"):
    part = compiled("sdk/third_party/libpart.so.1", 'int part(void) { return atoi("42"); }')
    libacme = compiled("sdk/lib/libacme.so.1", f"int acme(void) {{ {body} }}", part)
    Path("sdk/lib/libacme.so").symlink_to("libacme.so.1")
    compiled(
        "sdk/bin/tool",
        'int main() { printf("%d", acme()); }',
        libacme,
        "-Wl,--allow-shlib-undefined",
    )
    write("sdk/include/acme.h", "int acme(void);")


def test_it_gets_a_musllinux_wheel_that_is_loaded_and_run():
    musl_sdk()
    tests = (
        '[test]\nfunction = "acme"\nreturns = 42\ncommands = [{ run = "tool", prints = "42" }]\n'
    )
    path = draft(more=tests + 'source = "user.c"\n')
    write("acme/user.c", "#include <acme.h>\nint main(void) { return acme() != 42; }")
    assert "needs" not in path.read_text()
    [wheel] = api.build(path)
    assert wheel.name.endswith("-musllinux_1_2_x86_64.whl")
    checks = statuses(verdict(wheel))
    assert {checks[name] for name in ("load", "call", "start", "consumers", "tests")} == {"passed"}


def test_a_symbol_that_only_glibc_has_fails_to_load():
    musl_sdk("return gnu_get_libc_version();")
    [wheel] = api.build(draft())
    assert "gnu_get_libc_version" in verdict(wheel, status=1)["load"]["details"][0]


def test_relr_relocations_need_a_musl_that_reads_them():
    code = 'char *words[] = {"a", "b"}; char *acme(void) { return words[1]; }'
    compiled("sdk/lib/libacme.so", code, "-Wl,-z,pack-relative-relocs")
    [floor] = api.inspect("sdk").floors
    assert (floor.kind, str(floor.version)) == ("musl", "1.2.4")
    done = sdkpack("build", draft())
    assert "it needs musl 1.2.4 for its RELR relocations" in done.stderr
    wheel = Path(done.stdout.strip())
    assert wheel.name.endswith("musllinux_1_2_x86_64.whl")

    is_too_old = musl_release(PLATFORMS["musllinux-64"]) < Version("1.2.4")
    assert statuses(verdict(wheel))["load"] == ("not run" if is_too_old else "passed")
    code = "import acme; acme.load()"
    loading = run(sys.executable, "-c", code, cwd=extract(wheel, "site"), status=None)
    assert ("LoadError: acme needs musl 1.2.4" in loading.stderr) == is_too_old


def test_it_is_not_packaged_for_glibc():
    musl_sdk()
    assert "wrong architecture" in refusal("build", recipe(rules(library="lib/*")))


def test_a_real_library_is_used_by_a_compiled_program():
    [wheel] = api.build(draft("pypi:pypdfium2==4.30.0:py3-none-musllinux_1_1_x86_64"))
    assert verdict(wheel)["load"]["details"] == ["1 library loaded under musl"]
    env = {"PKG_CONFIG_LIBDIR": str(extract(wheel, "site") / "acme/lib/pkgconfig")}
    flags = run("/usr/bin/pkg-config", "--cflags", "--libs", "acme", env=env).stdout.split()
    compiled("./app", USES_PDFIUM, *flags)
    run("./app", env={}, status=1)


def test_a_need_that_this_machine_lacks_is_not_run():
    runtime = compiled("outside/libstdc++.so.6", "int thrown(void) { return 0; }")
    compiled("sdk/libacme.so", "int acme(void) { return thrown(); }", runtime)
    path = draft()
    answer(path, r"libstdc\+\+.so.6", 'host = "the system"')
    [wheel] = api.build(path)
    assert "lacks libstdc++.so.6" in verdict(wheel)["load"]["details"][0]


def test_a_real_sdk_for_aarch64_is_not_taken_for_glibcs():
    source = "pypi:scipy-openblas32==0.3.28.0.2:py3-none-musllinux_1_2_aarch64"
    path = draft(source)
    assert 'platforms = ["musllinux-aarch64"]' in path.read_text()
    assert "another platform" not in path.read_text()
