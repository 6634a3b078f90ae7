"""`verify` on packages that others made."""

import json
import sys
from pathlib import Path

import pytest

from generator.model.plan import Source
from generator.sources import channels
from tests.support.commands import run, sdkpack, statuses, verdict
from tests.support.real import vendor_wheel

large = pytest.mark.large


def failures(checks, name):
    return "\n".join(checks[name]["details"]) if checks[name]["status"] == "failed" else ""


def test_it_reports_mindspores_defects():
    checks = verdict(vendor_wheel("mindspore"), "--static", status=1)
    assert "libgraph.so: it needs libc_sec.so, and the package holds" in failures(checks, "needs")
    assert "/home/jenkins/" in failures(checks, "rpaths")
    assert "/usr/local/Ascend" in failures(checks, "rpaths")
    checks = verdict(vendor_wheel("mindspore-aarch64"), "--static", status=1)
    assert "linux-aarch64, but the package claims any" in failures(checks, "architecture")


def test_it_reports_fastdeploys_defects():
    checks = verdict(vendor_wheel("fastdeploy"), "--static", status=1)
    assert "libdnnl.so.1: it has duplicate copies" in failures(checks, "contents")
    assert "libmklml_intel.so: it needs libiomp5.so" in failures(checks, "needs")
    lines = failures(checks, "floors").splitlines()
    assert any("libcore_tokenizers.so" in line and "GLIBCXX_3.4.22" in line for line in lines)


@large
def test_it_reports_tensorrts_defects():
    checks = verdict(vendor_wheel("tensorrt"), "--static", status=1)
    assert "builder_resource.so.8.4.1: it asks for an executable" in failures(checks, "segments")
    assert "libmyelin.so: it has duplicate copies" in failures(checks, "contents")


def download_wheel(spec):
    run(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", spec)
    return next(Path().glob("*.whl"))


@pytest.mark.parametrize(
    "spec",
    [
        "pillow==11.1.0",
        "nvidia-cuda-runtime-cu12==12.4.127",
        *(
            pytest.param(spec, marks=large)
            for spec in [
                "numpy==2.2.6",
                "pyarrow==18.1.0",
                "lxml==5.3.0",
                "cryptography==44.0.0",
                "pyzmq==26.2.0",
                "h5py==3.12.1",
                "psycopg2-binary==2.9.10",
                "nvidia-nvjitlink-cu12==12.4.127",
            ]
        ),
    ],
)
def test_a_well_made_wheel_raises_no_alarm(spec):
    checks = statuses(verdict(download_wheel(spec)))
    assert (checks["load"], checks["auditwheel"]) == ("passed", "passed")


@pytest.mark.parametrize(
    "spec",
    [
        "zstd",
        *(
            pytest.param(name, marks=large)
            for name in [
                "openssl",
                "libcurl",
                "libsqlite",
                "libopenblas",
                "libarchive",
                "libprotobuf",
                "pyyaml",
            ]
        ),
    ],
)
def test_a_well_made_conda_package_raises_no_alarm(spec):
    source = Source(spec, "conda", spec, tag="linux-64")
    path = Path(channels.find_package(source).file_name)
    channels.download_package(source, path)
    assert set(statuses(verdict(path, "--no-standard")).items()) >= {
        ("load", "passed"),
        ("needs", "passed"),
    }


@large
def test_scipys_idle_rpath_and_circular_import_raise_no_alarm():
    checks = verdict(download_wheel("scipy==1.17.0"))
    assert "on which nothing depends" in checks["rpaths"]["notes"][0]
    [not_loaded] = checks["load"]["details"]
    assert "circular import" in not_loaded


@large
def test_the_alarms_on_scipy_openblas_are_confirmed_another_way():
    wheel = download_wheel("scipy-openblas32==0.3.28.0.2")
    checks = verdict(wheel, status=1)
    failed = [name for name, status in statuses(checks).items() if status == "failed"]
    assert failed == ["archive", "consumers"]
    path = checks["archive"]["details"][0].partition(":")[0]
    assert path in run(sys.executable, "-m", "wheel", "unpack", wheel, status=1).stderr
    config = checks["consumers"]["details"][0].partition(":")[0]
    assert "/usr/local/lib/libscipy_openblas.so" in run("unzip", "-p", wheel, config).stdout


def test_inspect_shows_who_needs_whom_what_sets_the_floors_and_the_copies():
    wheel = vendor_wheel("mindspore")
    text = sdkpack("inspect", wheel).stdout
    assert "libc_sec.so: no rpath leads to mindspore/lib/libc_sec.so" in text
    assert "Duplicates, 39.4 MB over: mindspore/lib/libdnnl.so, " in text
    inspection = json.loads(sdkpack("inspect", wheel, "--json").stdout)
    floors = {floor["kind"]: floor for floor in inspection["floors"]}
    assert floors["libstdcxx"]["cause"].endswith("@CXXABI_1.3.11")
