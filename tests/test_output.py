"""The command line on narrow encodings and closed streams, and where it writes."""

import contextlib
import os
import pty
import subprocess

import pytest

from tests.support.commands import SDKPACK, refusal
from tests.support.sdks import demo_sdk, recipe


def output(*arguments, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([*SDKPACK, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_tree_is_drawn_in_ascii_where_the_encoding_has_no_lines():
    demo_sdk().rename("sdk-é-中")
    tree = output("inspect", "sdk-é-中", encoding="cp1252").decode("cp1252")
    assert "sdk-é-\\u4e2d: " in tree
    assert "\n|- lib" in tree


def test_a_file_name_that_is_not_text_is_printed_as_its_bytes():
    demo_sdk()
    printed = output("build", recipe(), "--format", "wheel", "--out", b"d\xff", encoding="utf-8")
    assert os.path.isfile(printed.strip())  # noqa: PTH113


@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [("2>&-", 0, ""), (">&-", 0, ""), (">/dev/full", 1, "error: No space left on device")],
)
def test_a_closed_or_full_stream_gives_no_traceback(empty_cache, redirection, status, message):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *SDKPACK, "cache"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert [line.partition(".")[0] for line in done.stderr.splitlines()] == message.splitlines()


def test_a_closed_pipe_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*SDKPACK, "schema"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("command", ["build", "feedstock"])
def test_a_tilde_that_the_shell_left_alone_is_the_home_folder(command, monkeypatch, tmp_path):
    demo_sdk()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    output(command, recipe(), "--out=~/made", encoding="utf-8")
    assert any((tmp_path / "home/made").iterdir())
    assert not (tmp_path / "~").exists()


def test_on_a_terminal_a_result_starts_on_a_clean_line():
    demo_sdk()
    screen, terminal = pty.openpty()
    command = [*SDKPACK, "build", recipe(), "--format", "wheel"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    before, _, after = shown.decode().partition("dist/demo-")
    assert "\x1b" in before
    assert "\x1b" not in after  # The bars are gone by then.


@pytest.mark.parametrize(
    ("text", "platform", "message"),
    [
        ("", "linux-arm64", "Did you mean 'linux-aarch64'?"),
        ("", "macos-x86_64", "Did you mean 'osx-64'?"),
        (
            '[on."linux-64"]\ncuda = "11.x"',
            "linux-64",
            "cuda cannot be '11.x'. Write it as numbers",
        ),
        ('[wheel]\nlabel = "My Label"', "linux-64", "wheel.label cannot be 'My Label'"),
        ('[on."linux-64".package]\nbuild = 100', "linux-64", "Give a number from 0 to 99"),
    ],
)
def test_a_slip_is_explained_in_plain_words(text, platform, message):
    assert message in refusal("build", recipe(text, platform=platform), status=2)
