"""The real TensorRT 8.4.1, with the real cuBLAS and cuDNN from the registries."""

import pytest

from tests.support.commands import build, verdict

pytestmark = pytest.mark.large


@pytest.mark.parametrize("package_format", ["wheel", "conda"])
def test_it_installs_and_reports_its_version_without_a_gpu(package_format):
    [package] = build("tensorrt", "--format", package_format, "--compression", "fast", "--locked")
    checks = verdict(package, "--no-standard")
    assert checks["load"]["details"][0].startswith("5 libraries loaded")
    assert checks["call"]["details"] == ["getInferLibVersion() returned 8401"]
