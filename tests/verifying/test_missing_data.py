"""Real SDKs that load without their data files. A short [test] shows that they are broken."""

from generator import api
from tests.support.commands import statuses, verdict
from tests.support.sdks import write
from tests.trees.installing import draft
from tests.trees.test_real_sdks import DEVICES

SKIP = '[[files]]\nmatch = "{}"\nrole = "skip"\nreason = "a mistake"\n'
IDENTIFY = """
[env]
MAGIC = "{prefix}/share/misc/magic.mgc"

[test]
python = '''
import ctypes
magic = load()
magic.magic_open.restype = ctypes.c_void_p
assert magic.magic_load(ctypes.c_void_p(magic.magic_open(0)), None) == 0
'''
"""


def assert_only_the_test_sees_it(recipe, left_out, formats):
    for package in api.build(recipe, formats=formats):
        assert statuses(verdict(package, "--no-standard"))["tests"] == "passed"
    recipe.write_text(recipe.read_text() + SKIP.format(left_out))
    for package in api.build(recipe, formats=formats):
        checks = statuses(verdict(package, "--no-standard", status=1))
        assert [name for name, status in checks.items() if status == "failed"] == ["tests"]


def test_openvino_without_its_list_of_plugins_fails():
    source = "pypi:openvino==2022.3.1:cp310-cp310-manylinux2014_x86_64"
    recipe = draft(source, "ov", '[test]\nsource = "devices.cpp"\nprints = "CPU"\n')
    write(recipe.with_name("devices.cpp"), DEVICES)
    assert_only_the_test_sees_it(recipe, "**/plugins.xml", "wheel")


def test_libmagic_without_its_database_fails():
    recipe = draft("conda:libmagic=5.46", "magic", IDENTIFY)
    assert_only_the_test_sees_it(recipe, "share/misc/magic.mgc", ["wheel", "conda"])
