"""The real libpaddle_inference.so, with the MKLML that it opens."""

import zipfile

from tests.support.commands import build, run, verdict
from tests.support.compilers import program
from tests.support.real import vendor_wheel
from tests.support.tools import conda_install, pip_install, site_packages

MKLML = (
    "fastdeploy/libs/third_libs/paddle_inference/third_party/install/mklml/lib/libmklml_intel.so"
)
# Paddle's own loader opens MKLML by its bare name, so only Paddle's rpath can find it.
CALLER = """
#include <dlfcn.h>
#include <iostream>
#include <string>
namespace paddle { std::string get_version(); }
namespace paddle { namespace platform { void SetNumThreads(int); } }
int main() {
  std::cout << paddle::get_version();
  std::cout << "before: " << !!dlopen("libmklml_intel.so", RTLD_LAZY | RTLD_NOLOAD) << "\\n";
  paddle::platform::SetNumThreads(2);
  Dl_info mkl;
  dladdr(dlsym(dlopen("libmklml_intel.so", RTLD_LAZY | RTLD_NOLOAD), "cblas_sgemm"), &mkl);
  std::cout << mkl.dli_fname;
}
"""


def test_mklml_keeps_its_bytes_and_is_opened_through_its_caller():
    wheel, conda = build("paddle_inference", "--variant", "pypi", "--locked")
    original = zipfile.ZipFile(vendor_wheel("fastdeploy")).read(MKLML)
    from_pip = site_packages(pip_install("venv", wheel)) / "libpaddle_inference_pypi/lib"
    from_conda = conda_install("env", [conda], "libpaddle-inference") / "lib"
    for lib in (from_pip, from_conda):
        flags = [f"-Wl,--enable-new-dtags,-rpath,{lib}"]
        caller = program("caller", CALLER, lib / "libpaddle_inference.so", flags=flags, cxx=True)
        output = run(caller.absolute(), env={}).stdout
        assert "660f781b77" in output
        assert "before: 0" in output
        [mklml] = lib.rglob("libmklml_intel.so")
        assert output.endswith(str(mklml))
        assert mklml.read_bytes() == original
    assert sorted(path.name for path in from_pip.glob("*.so*")) == [
        "libdnnl-43b8be27.so.2",
        "libdnnl.so.2",
        "libgomp.so.1",
        "libiomp5.so",
        "libmklml_intel.so",
        "libpaddle_inference.so",
    ]


def test_the_windows_dlls_load_under_wine():
    [wheel] = build(
        "paddle_inference",
        "--variant",
        "pypi",
        "--platform",
        "win-64",
        "--format",
        "wheel",
        "--compression",
        "fast",
    )
    [summary] = verdict(wheel)["load"]["details"]
    assert summary == "4 libraries loaded with libpaddle_inference_pypi.load() under wine"
