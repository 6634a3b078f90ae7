"""Seeded random graphs and damage. The real loader is the judge."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from generator import api
from generator.analysis.closures import loads_of_all
from generator.analysis.contents import contents_by_platform
from generator.analysis.loader import Loader
from generator.archives.reader import read_tree
from generator.archives.tree import Member, Scratch
from generator.binaries import apply_changes, changes_for, read_binary, strings
from generator.model.steps import Changes
from tests.delivery.making import WRAPPERS, acme, deb, rpm, under
from tests.support.compilers import library, program, static_library
from tests.support.sdks import demo_sdk, extract, recipe, rules, tarball
from tests.support.traps import USES_ANSWER

FOLDERS = ["lib", "lib/deep", "other"]
OPENER = """
#include <dlfcn.h>
int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    return library ? ((int (*)(void))dlsym(library, "value"))() : 255;
}
"""


@pytest.fixture(scope="module")
def opener(tmp_path_factory):
    return program(tmp_path_factory.mktemp("opener") / "opener", OPENER)


def random_sdk(seed):
    """Each library's path, with what its value() returns once all its needs are found."""
    chance, values = random.Random(seed), {}
    for number in range(chance.randint(3, 6)):
        path = Path("sdk", chance.choice(FOLDERS), f"lib{number}.so")
        needs = chance.sample(sorted(values), min(len(values), chance.randint(0, 2)))
        entries = [
            chance.choice(["$ORIGIN/", "${ORIGIN}/"])
            + os.path.relpath(Path("sdk", folder), path.parent)
            for folder in chance.sample([*FOLDERS, "gone"], chance.randint(0, 4))
        ]
        tags = chance.choice(["--enable-new-dtags", "--disable-new-dtags"])
        flags = [f"-Wl,{tags},-rpath,{':'.join(entries)}"] if entries else []
        total = "".join(f" + {need.stem}()" for need in needs)
        code = f"int {path.stem}() {{ return 1{total}; }} int value() {{ return {path.stem}(); }}"
        library(path, code, *needs, flags=flags)
        values[path] = 1 + sum(values[need] for need in needs)
    return values


def opened(opener, path):
    return subprocess.run([opener, Path(path).absolute()], env={}, check=False).returncode


@pytest.mark.parametrize("seed", range(40))
def test_the_static_verdict_is_the_loaders_and_every_built_package_loads(opener, seed):
    values = random_sdk(seed)
    with Scratch() as scratch:
        [contents] = contents_by_platform(read_tree(Path("sdk"), scratch))
        for path, value in values.items():
            missing = Loader(contents).load(str(path.relative_to("sdk"))).having("missing")
            assert opened(opener, path) == (255 if missing else value), path

    chance = random.Random(seed)
    roles = {path: chance.choice(["library", "bundled", "plugin"]) for path in values}
    text = "".join(
        rules(**{role: str(path.relative_to("sdk"))})
        + f'to = "{chance.choice(["", "a", "a/b"])}"\n'
        for path, role in roles.items()
    )
    for package in api.build(recipe(text)):
        installed = extract(package, package.suffix)
        for path, value in values.items():
            assert opened(opener, next(installed.rglob(path.name))) == value


@pytest.mark.parametrize("seed", range(20))
def test_loads_that_are_worked_out_together_are_those_of_each_alone(seed):
    """Some names lie in two folders, so that it matters who loads first."""
    chance, paths = random.Random(seed), sorted(random_sdk(seed))
    for path in chance.sample(paths, chance.randint(0, 2)):
        twin = Path("sdk", chance.choice(FOLDERS), path.name)
        twin.parent.mkdir(parents=True, exist_ok=True)
        twin.write_bytes(path.read_bytes())
    with Scratch() as scratch:
        [contents] = contents_by_platform(read_tree(Path("sdk"), scratch))
        loader = Loader(contents)
        for path, joined in loads_of_all(loader).items():
            alone = loader.load(path)
            assert joined.binaries.keys() == alone.binaries.keys()
            for where in ("missing", "system"):
                names = [{edge.name for edge in load.having(where)} for load in (joined, alone)]
                assert names[0] == names[1]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 8)):
        at = chance.randrange(len(data) if chance.random() < 0.4 else min(len(data), 1500))
        data[at : at + 4] = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(4)])
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.2 else data)


SAMPLES = {
    "elf": lambda: library(
        "libtop.so", "int top() { return puts(getenv(0)); }", flags=["-Wl,-rpath,/v"]
    ),
    "elf32": lambda: library("libtop.so", platform="linux-armv7l"),
    "mach-o": lambda: library("libtop.dylib", platform="osx-arm64"),
    "pe": lambda: library(
        "top.dll", USES_ANSWER, library("leaf.dll", platform="win-64"), platform="win-64"
    ),
    "ar": lambda: static_library("libtop.a", "ios-arm64"),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_binary_is_read_and_edited_or_refused(kind):
    sound, chance, refused = SAMPLES[kind]().read_bytes(), random.Random(0), 0
    with Scratch() as scratch:
        for _ in range(600):
            member = Member.of(damaged(sound, chance))
            try:
                binary = read_binary("sample", member)
                if binary and binary.loadable and (platform := binary.platform()):
                    binary.imports(), binary.exports()
                    strings.file_names(member), strings.absolute_paths(member)
                    if changes := changes_for(
                        "sample", member, binary, Changes(("$ORIGIN/x",)), platform
                    ):
                        apply_changes("sample", member, changes, platform, scratch)
            except api.SdkpackError:
                refused += 1
    assert 0 < refused < 600


@pytest.mark.parametrize("kind", ["tar", "tgz", "whl", "conda"])
def test_a_damaged_archive_is_read_or_refused(kind):
    folder = demo_sdk()
    packages = {path.suffix[1:]: path for path in api.build(recipe())}
    path = packages.get(kind) or tarball(f"a.{kind}", folder, mode="w" if kind == "tar" else "w:gz")
    sound, chance, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(150):
        path.write_bytes(damaged(sound, chance))
        try:
            api.inspect(path)
        except api.SdkpackError:
            refused += 1
    assert refused


@pytest.mark.parametrize("kind", [*WRAPPERS, "plain-deb", "plain-rpm", "lzma-rpm", "zstd-rpm"])
def test_a_damaged_wrapper_is_read_or_refused(kind):
    makers = WRAPPERS | {
        "plain-deb": lambda sdk: deb(under("usr", sdk), compression="none"),
        "plain-rpm": lambda sdk: rpm(under("usr", sdk), "w0.ufdio"),
        "lzma-rpm": lambda sdk: rpm(under("usr", sdk), "w2.lzdio"),
        "zstd-rpm": lambda sdk: rpm(under("usr", sdk), "w3.zstdio"),
    }
    path = makers[kind](acme())
    sound, chance, refused = path.read_bytes(), random.Random(0), 0
    for number in range(80):
        path.write_bytes(damaged(sound, chance))
        try:
            api.init(path, name="acme", version="1", license="MIT", out=str(number))
        except api.SdkpackError:
            refused += 1
    assert refused
    end = len(sound.rstrip(b"\0"))
    for length in [end - 10, *(chance.randrange(end - 10) for _ in range(30))]:
        path.write_bytes(sound[:length])
        with pytest.raises(api.SdkpackError):
            api.init(path, name="acme", version="1", license="MIT", out="cut")
