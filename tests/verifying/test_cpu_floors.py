"""A package states the CPU features that it needs, and `verify` and `load()` hold it to them."""

import os
import sys
from pathlib import Path

import pytest

from generator import api
from generator.base.errors import SdkpackError
from generator.cli.differences import difference_lines
from generator.model.cpu import CPU_FEATURES
from generator.model.platforms import PLATFORMS
from generator.verify.old_glibc import old_libraries
from tests.support.commands import run
from tests.support.compilers import library, program
from tests.support.sdks import extract, index_json, recipe, rules
from tests.support.tools import conda_tool, pip_install

LIBRARY = rules(library="lib/*")
LOAD = "import demo; print(demo.load().answer())"


def running_on_load(instructions):
    start = f'__attribute__((constructor)) void start(void) {{ __asm__("{instructions}"); }}'
    library("sdk/lib/libacme.so", start + "int answer(void) { return 42; }")


def packages(floors, formats="wheel", more=""):
    return api.build(recipe(f"[floors]\n{floors}\n{LIBRARY}{more}"), formats=formats)


def old_cpu(package):
    [report] = api.verify(package, standard=False)
    [check] = [check for check in report.checks if check.name == "old-cpu"]
    return check.status, *check.details


def on(cpu, *command, **variables):
    """Run a command under qemu, where the unpacked wheel can be imported."""
    env = {"PATH": os.defpath, "PYTHONPATH": "site", **variables}
    return run("qemu-x86_64", "-cpu", cpu, *command, env=env, status=None)


@pytest.mark.parametrize(
    ("instructions", "features"),
    [
        ("vzeroupper", '["avx"]'),
        ("pshufb %xmm1,%xmm1; aesenc %xmm1,%xmm1", '["aes", "ssse3"]'),
    ],
)
def test_verify_advises_just_what_is_needed_and_the_advice_works(instructions, features):
    running_on_load(instructions)
    status, advice = old_cpu(*packages(""))
    assert status == "failed"
    assert advice.endswith(f"Add {features} to cpu_features under [floors].")
    [wheel] = packages(f"cpu_features = {features}")
    assert wheel.name.endswith("-manylinux_2_5_x86_64.whl")
    assert old_cpu(wheel)[0] == "passed"


def test_a_floor_that_is_too_low_fails():
    running_on_load("vpxor %ymm1,%ymm1,%ymm1")
    assert 'Add ["avx2"] to' in old_cpu(*packages('cpu_features = ["avx"]'))[1]


def test_an_instruction_that_qemu_lacks_is_put_down_to_avx_512():
    running_on_load("vpxord %zmm1,%zmm1,%zmm1")
    assert old_cpu(*packages(""))[1].endswith("set x86_64_level = 4 under [floors].")


def test_the_emulated_cpu_of_a_level_satisfies_glibcs_loader():
    library("sdk/lib/libacme.so", flags=["-Wl,-z,x86-64-v3"])
    assert old_cpu(*packages("x86_64_level = 3"))[0] == "passed"


@pytest.mark.parametrize(
    ("floors", "level"),
    [
        ('cpu_features = ["ssse3"]', None),
        ('cpu_features = ["avx"]', 2),
        ('cpu_features = ["avx512f"]', 3),
        ("x86_64_level = 3", 3),
        ('x86_64_level = "4"', 4),
    ],
)
def test_conda_requires_the_level_that_every_such_cpu_has(floors, level):
    running_on_load("nop")
    depends = index_json(*packages(floors, "conda"))["depends"]
    stated = [spec for spec in depends if "microarch" in spec]
    assert stated == ([f"_x86_64-microarch-level >={level}"] if level else [])


def test_diff_calls_a_newly_needed_feature_a_break():
    running_on_load("nop")
    older = packages('cpu_features = ["avx"]')[0].parent.rename("older")
    [avx], [avx2] = older.glob("*.whl"), packages('cpu_features = ["avx2"]')
    [change] = api.diff(avx, avx2).changes
    assert (change.subject, change.detail, change.breaks) == ("cpu_features", "for avx2", True)
    lines = difference_lines(api.diff(avx, avx2), markdown=True, show_all=False)
    assert "- added `cpu_features` for `avx2`" in lines
    assert not api.diff(avx2, avx).breaks


def test_an_unknown_feature_is_refused_with_a_near_one():
    running_on_load("nop")
    with pytest.raises(SdkpackError, match=r"cannot be 'sse4\.2'.*sse4_2"):
        packages('cpu_features = ["sse4.2"]')


def test_each_features_bit_is_the_one_in_glibcs_header():
    spelled = {"abm": "LZCNT"}
    prints = [f'printf("%d ", x86_cpu_{spelled.get(name, name.upper())});' for name in CPU_FEATURES]
    code = f"#include <stdio.h>\n#include <sys/platform/x86.h>\nint main() {{ {''.join(prints)} }}"
    bits = run(program("bits", code).absolute()).stdout.split()
    assert bits == [str(feature.bit) for feature in CPU_FEATURES.values()]


def test_load_and_the_commands_refuse_only_a_cpu_that_lacks_a_feature():
    running_on_load("vzeroupper")
    program("sdk/bin/tool", 'int main(void) { __asm__("vzeroupper"); return 7; }')
    [wheel] = packages('cpu_features = ["avx"]', more=rules(program="bin/*"))
    python = pip_install("venv", wheel)
    tool = python.with_name("tool")
    refusal = "demo needs a CPU with AVX, which this one lacks."

    assert f"LoadError: {refusal}" in on("Nehalem", python, "-c", LOAD).stderr
    refused = on("Nehalem", python, tool)
    assert refused.returncode == 1 and refusal in refused.stderr
    assert "Traceback" not in refused.stderr
    assert on("SandyBridge", python, "-c", LOAD).stdout == "42\n"
    assert on("SandyBridge", python, tool).returncode == 7


def test_the_user_can_overrule_what_the_cpu_reports():
    running_on_load("nop")
    extract(*packages("x86_64_level = 3"), "site")
    assert "AVX2, BMI1" in on("SandyBridge", sys.executable, "-c", LOAD).stderr
    assert on("SandyBridge", sys.executable, "-c", LOAD, SDKPACK_ANY_CPU="1").stdout == "42\n"


def test_an_older_glibc_goes_by_the_kernel_but_not_under_qemu():
    running_on_load("nop")
    extract(*packages('cpu_features = ["avx"]'), "site")
    old = old_libraries(PLATFORMS["linux-64"], "2.28")
    python = [old / "ld-linux-x86-64.so.2", "--library-path", old]
    python.append(conda_tool("python3.8", "python 3.8.*"))
    assert run(*python, "-c", LOAD, cwd="site").stdout == "42\n"

    # No kernel reports this feature, so it stands for one that the host lacks.
    record = Path("site/demo/sdkpack.json")
    record.write_text(record.read_text().replace('"avx"', '"unheard_of"'))
    assert "a CPU with UNHEARD_OF" in run(*python, "-c", LOAD, cwd="site", status=1).stderr
    assert on("SandyBridge", *python, "-c", LOAD).stdout == "42\n"
