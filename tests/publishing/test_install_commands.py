"""No command that is printed or documented takes a stranger's higher public version."""

import re
import shlex
from pathlib import Path

import pytest

from generator import api
from tests.publishing.installers import conda_create, wheel_install
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import recipe, rules, write
from tests.support.tools import site_packages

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
        f"pip install --index-url https://sdks.example/simple/ {pin}"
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
        return {command.split()[2] for command in api.publish(files, to=site)[0].commands}

    assert options("dist", "together") == {"--index-url"}
    assert options(demo, "apart") == options([mid, top], "apart") == {"--index-url"}
    [elsewhere] = api.publish([mid, top], to="without", needs_elsewhere=True)
    assert all("--extra-index-url" in command for command in elsewhere.commands)
