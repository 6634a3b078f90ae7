"""A source's `root`."""

import pytest

from generator import api
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules


@pytest.fixture(autouse=True)
def gpu_library():
    library("sdk/lib/libtop.so")
    return library("sdk/gpu/lib/libtop.so", "int answer(void) { return 2; }").read_bytes()


def packaged(root, path="../sdk", **options):
    folder = recipe(rules(library="lib/*"), source=f'path = "{path}"\nroot = "{root}"')
    [wheel] = api.build(folder, formats="wheel", **options)
    return contents(wheel)["demo/lib/libtop.so"]


@pytest.mark.parametrize("root", ["gpu", "./gpu/", "g*"])
def test_patterns_start_at_the_root(gpu_library, root):
    assert packaged(root) == gpu_library


@pytest.mark.parametrize("sources", [None, {"sdk": "sdk"}])
def test_a_mistyped_root_is_refused(sources):
    with pytest.raises(api.SdkpackError, match=r"matches no folder. Did you mean 'gpu'\?"):
        packaged("gpuu", sources=sources)


def test_a_source_may_be_the_root_itself(gpu_library):
    assert packaged("gpu", path="../sdk/gpu") == gpu_library
    assert packaged("inside/a/wheel", sources={"sdk": "sdk/gpu"}) == gpu_library
