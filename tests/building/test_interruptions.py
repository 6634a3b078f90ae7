"""No partial package ever has a final name, and the next run succeeds."""

import os
import random
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.support.commands import SDKPACK, build, sdkpack
from tests.support.sdks import demo_sdk, recipe, tarball
from tests.support.web import reply, serving

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


@pytest.fixture(autouse=True)
def slow_sdk(empty_cache, monkeypatch):
    (demo_sdk() / "include/large.h").write_text(os.urandom(8 << 20).hex())
    recipe(source='path = "../sdk.tar"')
    tarball("sdk.tar", "sdk", mode="w")
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").absolute()))


def interrupted(number, ready, *arguments):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*SDKPACK, "build", "demo", "--compression", "small", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        while not ready():
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0


def left_in(folder):
    return sorted(path.name for path in Path(folder).glob("*"))


STAGES = {
    "unpacking": lambda: any(Path("temporary").glob("*/0")),
    "writing the wheel": lambda: left_in("dist"),
    "writing the conda package": lambda: len(left_in("dist")) > 1,
}


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("stage", STAGES)
def test_a_build_that_is_stopped_leaves_no_package(number, stage):
    interrupted(number, STAGES[stage])
    assert all(name.endswith(".part") for name in left_in("dist"))
    if number != signal.SIGKILL:
        assert left_in("dist") == left_in("temporary") == []
    packages = build("demo", "--compression", "fast")
    sdkpack("verify", "--static", *packages)


def test_ctrl_c_does_not_wait_for_the_compressor():
    """The limit on processor time would end a build that went on compressing, and leave files."""
    words = [os.urandom(6).hex() for _ in range(5000)]
    Path("sdk/include/large.h").write_text(" ".join(random.choices(words, k=8_000_000)))

    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    options = ["--compression=small", "--format=conda", "--source=sdk=sdk"]
    with subprocess.Popen([*SDKPACK, "build", "demo", *options], preexec_fn=listen) as process:
        while not left_in("dist"):
            time.sleep(0.01)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
    assert process.returncode in (1, 128 + signal.SIGINT)
    assert left_in("dist") == left_in("temporary") == []


@pytest.mark.parametrize("number", SIGNALS)
def test_a_download_that_is_stopped_pins_nothing(number):
    data, halfway, done = Path("sdk.tar").read_bytes(), threading.Event(), threading.Event()
    stall = reply(data, sent=1 << 20, then=lambda: halfway.set() or done.wait())
    with serving(stall, reply(data)) as (url, _):
        recipe(source=f'url = "{url}/sdk.tar"')
        interrupted(number, halfway.is_set)
        done.set()
        assert not Path("demo/recipe.lock").exists()
        build("demo", "--compression", "fast")


@pytest.mark.parametrize(("source", "place"), [("sdk.tar", "temporary"), ("sdk", "dist")])
def test_a_full_disk_is_named(source, place):
    """A cap on file size stands in for it: writes fail midway in the same way."""

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    failed = sdkpack("build", "demo", "--source", f"sdk={source}", status=1, preexec_fn=cap)
    assert place in failed.stderr.splitlines()[-1]
    assert "free space" in failed.stderr
    assert left_in("dist") == left_in("temporary") == []
