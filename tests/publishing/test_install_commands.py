"""The commands that are printed or documented work, and take no stranger's higher version."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from generator import api
from tests.publishing.installers import conda_create, wheel_install
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.commands import run, sdkpack
from tests.support.compilers import library
from tests.support.hosting import QuietHandler, hosted
from tests.support.sdks import recipe, rules, write
from tests.support.tools import conda_tool, site_packages

COMMAND = re.compile(r"\b(pip|conda|mamba) install\b([^`\n|#&]*)")
PARTS = '[parts.dev]\n[parts.cpu]\nmatch = ["lib/libcpu.so"]\n'


def is_safe(tool, text):
    words = shlex.split(text)
    if tool != "pip":
        is_strict = "--strict-channel-priority" in words
        return is_strict and words[words.index("-c") + 1] != "conda-forge"
    wanted = words[-1] if words else ""
    is_labelled = re.search(r"==[\w.]+\+\w", wanted)
    return bool(is_labelled or wanted.startswith(".") or "--no-index" in words)


def documented(page):
    return COMMAND.findall(page.read_text(encoding="utf-8"))


def test_every_documented_command_is_of_a_safe_kind(checkout):
    pages = [*checkout.glob("*.md"), *checkout.glob("docs/*.md"), *checkout.glob("recipes/*/*.md")]
    pages += [checkout / "templates/wheel/METADATA.j2", *checkout.glob("templates/wheel/*/*.py")]
    commands = [command for page in pages for command in documented(page)]
    assert len(commands) > 5 and not is_safe("pip", "-U 'ov[cpu]'")
    assert [command for command in commands if not is_safe(*command)] == []


@pytest.fixture
def sites():
    """The addresses of our folder with `ov` and its parts, and of one with a stranger's 9999."""
    library("sdk/lib/libov.so")
    library("sdk/lib/libcpu.so")
    write("sdk/include/ov.h", "")
    text = rules(library="lib/*", header="include/**") + PARTS
    api.publish(api.build(recipe(text, name="ov", version="2024.6.0")), to="site")
    for name in ("ov", "ov-cpu", "ov-dev"):
        for version in ("2024.6.0", "9999.0"):
            plain_wheel("strangers", name.replace("-", "_"), version)
            plain_conda("strangers", name, version, "linux-64")
    for name in ("libgcc", "libstdcxx"):
        plain_conda("strangers", name, "99")
    api.publish("strangers", to="public")
    with hosted("site") as ours, hosted("public") as public:
        yield ours, public


def from_the_manual(checkout, tool, ours):
    [text] = [text for one, text in documented(checkout / "docs/releases.md") if one == tool]
    return shlex.split(text.replace("https://sdks.example", ours))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_manuals_command_installs_our_wheels(checkout, sites, installer):
    ours, public = sites
    arguments = ["--index-url", f"{public}/simple/", *from_the_manual(checkout, "pip", ours)]
    installed = site_packages(wheel_install(installer, "-U", *arguments)).glob("*.dist-info")
    assert sorted(path.stem for path in installed) == [
        f"{name}-2024.6.0+sdk" for name in ("ov", "ov_cpu", "ov_dev")
    ]


def test_the_manuals_command_installs_our_conda_packages(checkout, sites):
    ours, public = sites
    arguments = from_the_manual(checkout, "conda", ours)
    arguments[arguments.index("conda-forge")] = f"{public}/conda"
    chosen = conda_create("micromamba", "--dry-run", *arguments)["actions"]["LINK"]
    assert [one["url"].startswith(ours) for one in chosen if "ov" in one["name"]] == [True] * 3


def test_a_wheel_that_needs_one_with_no_label_is_installed_from_our_index_alone():
    library("user-sdk/libuser.so", "", library("sdk/libdemo.so"))
    recipe(rules(library="*") + '[wheel]\nlabel = ""')
    text = rules(library="*") + '[needs."libdemo.so"]\nrecipe = "../demo"'
    api.build(recipe(text, name="user", source='path = "../user-sdk"'), formats="wheel")
    [publication] = api.publish("dist", to=Path("site"), served_at="https://sdks.example")
    assert publication.commands == tuple(
        f"{install} --index-url https://sdks.example/simple/ {pin}"
        for install in ("pip install", "uv pip install --refresh")
        for pin in ("demo==1.2.0", "user==1.2.0+sdk")
    )


def test_so_is_one_that_needs_it_through_another_or_is_published_after_it():
    library("top-sdk/libtop.so", "", library("mid-sdk/libmid.so", "", library("sdk/libdemo.so")))
    recipe(rules(library="*") + '[wheel]\nlabel = ""')
    for name, needed in (("mid", "demo"), ("top", "mid")):
        text = rules(library="*") + f'[needs."lib{needed}.so"]\nrecipe = "../{needed}"'
        folder = recipe(text, name=name, source=f'path = "../{name}-sdk"')
    api.build(folder, formats="wheel")
    demo, mid, top = sorted(Path("dist").glob("*.whl"))

    def options(files, site):
        return {command.split()[-3] for command in api.publish(files, to=site)[0].commands}

    assert options("dist", "together") == {"--index-url"}
    assert options(demo, "apart") == options([mid, top], "apart") == {"--index-url"}
    [elsewhere] = api.publish([mid, top], to="without", needs_elsewhere=True)
    assert all("--extra-index-url" in command for command in elsewhere.commands)


def test_only_the_newest_version_has_commands():
    library("sdk/lib/libdemo.so")
    for version, parts in (("1.9", "[parts.dev]"), ("1.10", "")):
        api.build(recipe(rules(library="lib/*") + parts, version=version))
        plain_wheel("dist", "other", version)
    commands = api.publish("dist", to="site")[0].commands
    assert {one.split()[-1] for one in commands} == {"demo==1.10", "demo==1.10+sdk", "other==1.10"}


class AsTheManualSays(QuietHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "no-cache, max-age=0")
        super().end_headers()


def run_printed(command, public):
    """In ./env, with an index of ours in place of the public one."""
    tool, *words = shlex.split(command)
    settings = {"HOME": str(Path.cwd()), "PIP_CONFIG_FILE": os.devnull}
    if tool == "conda":
        words = [f"{public}/conda" if word == "conda-forge" else word for word in words]
        program = [conda_tool("micromamba"), "--no-rc", "-y"]
        run(*program, *words, "-p", Path("env").absolute(), env=settings)
        return
    settings |= {"PIP_INDEX_URL": f"{public}/simple/", "UV_INDEX_URL": f"{public}/simple/"}
    python = ["--python", "env/bin/python"]
    if tool == "pip":
        words = [*python, *words, *(["-y"] if "uninstall" in words else [])]
    run(sys.executable, "-m", tool, *words, *(python if tool == "uv" else []), env=settings)


@pytest.mark.parametrize("tool", ["pip", "uv", "conda"])
def test_the_printed_commands_upgrade_past_a_removed_part(tool):
    library("sdk/lib/libdemo.so")
    library("sdk/lib/libmore.so")
    runtimes = [plain_conda("runtimes", name, "99") for name in ("libgcc", "libstdcxx")]
    api.publish(runtimes, to="public")
    if tool == "conda":
        write("env/conda-meta/history", "")
    else:
        run(sys.executable, "-m", "venv", "--without-pip", "env")

    handler = AsTheManualSays if tool == "conda" else QuietHandler
    with hosted("site", handler) as ours, hosted("public") as public:
        for build, parts in enumerate(['[parts.more]\nmatch = ["lib/libmore.so"]', ""]):
            api.build(recipe(rules(library="lib/*") + parts, package=f"build = {build}"))
            printed = sdkpack("publish", "dist", "--to=site", "--served-at", ours, "--allow-moves")
            if not build:  # A cache trusts a page for longer, the older it is.
                for page in Path("site").rglob("*.*"):
                    os.utime(page, (1e9, 1e9))
            for command in re.findall(rf"^  ({tool} .*)", printed.stdout, re.MULTILINE):
                run_printed(command, public)

    installed = [*Path("env").rglob("*.dist-info"), *Path("env").glob("conda-meta/demo*")]
    [name] = {path.stem for path in installed}
    assert re.fullmatch(r"demo-1\.2\.0(\+sdk\.|-\w+_)1", name)
    assert list(Path("env").rglob("libmore.so"))
