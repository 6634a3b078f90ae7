"""The manual's worked examples run a model from both packages."""

import pytest

from tests.support.commands import build, verdict


@pytest.mark.parametrize("name", ["onnxruntime", pytest.param("openvino", marks=pytest.mark.large)])
def test_it_runs_its_model(name):
    for package in build(name, "--locked", "--compression", "fast"):
        checks = verdict(package, "--no-standard")
        assert checks["tests"]["details"] == ["1 test of the recipe ran"]
