"""Seeded random recipes are updated. Each package must then hold the bytes that are its own."""

import io
import json
import os
import random
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import tomlkit

from generator import api
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import contents, write

SEEDS = range(int(os.environ.get("SDKPACK_TEST_SEEDS", "24")))
OLD = "1.0"
PLATFORMS = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}
BLANK = b"?" * 64


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """For each platform, a library with room for the name of its archive."""
    folder, code = tmp_path_factory.mktemp("libraries"), f'char mark[] = "{BLANK.decode()}";'
    return {
        platform: library(folder / platform / "libacme.so", code, platform=platform).read_bytes()
        for platform in PLATFORMS
    }


@dataclass
class Vendor:
    """Publishes archives in ./site. Which of its numbers follow the version is up to it."""

    libraries: dict
    follows: dict
    marks: dict = field(default_factory=dict)  # What each archive's library holds, by its name.

    def number(self, thing, version):
        return version if self.follows[thing] else OLD

    def publish(self, name, platform, version, mark):
        self.marks[name] = mark.encode().ljust(len(BLANK))
        files = {
            f"lib-{self.number('lib', version)}/libacme.so": self.libraries[platform].replace(
                BLANK, self.marks[name]
            ),
            f"share/tls{self.number('skip', version)}/server.key": b"secret",
            f"share/debug-{self.number('exclude', version)}.key": b"secret",
            f"share/models-{self.number('env', version)}/model": b"model",
            "LICENSE": b"MIT",
        }
        Path("site").mkdir(exist_ok=True)
        with tarfile.open(f"site/{name}", "w") as tar:
            for path, data in files.items():
                info = tarfile.TarInfo(f"acme-{self.number('root', version)}/{path}")
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))


@dataclass
class Cell:
    variant: str
    platform: str
    stem: str  # Of its archives' names.
    version_line: str  # The variant that states its version, if the top does not.
    build: int
    version: str = OLD
    archive: str = ""


def toml_text(chance, table, keys=()):
    """Each subtable is written at random under a header, inline, or as dotted keys."""
    lines, later = [], []
    for key, value in table.items():
        style = chance.choice(["header", "inline", "dotted"]) if isinstance(value, dict) else ""
        if style == "header":
            later += [f"[{'.'.join((*keys, key))}]", toml_text(chance, value, (*keys, key))]
        elif style == "dotted" and value:
            lines += dotted(value, key)
        else:
            lines.append(f"{key} = {inline(value)}  # Kept.")
    return "\n".join(lines + later)


def dotted(value, key):
    if not isinstance(value, dict) or not value:
        return [f"{key} = {inline(value)}"]
    return [line for name, item in value.items() for line in dotted(item, f"{key}.{name}")]


def inline(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return tomlkit.item(value).as_string()


def random_recipe(chance, vendor, kind, site):
    """Writes ./acme/recipe.toml, and returns its cells."""

    def number(thing=""):
        return chance.choice([OLD, "{version}"]) if vendor.follows.get(thing, True) else OLD

    variants = chance.choice([[], ["cpu", "gpu"], ["cpu", "gpu", "lts"]])
    platforms = list(PLATFORMS)[: chance.choice([1, 1, 2])]
    sharing = chance.choice(["shared", "placeholder", "own"]) if variants else "shared"
    layers = {variant: {} for variant in variants}
    build = chance.choice([0, 0, 3])

    def place(stem):
        return {kind: f"{site}/{stem}-{{machine}}-{number()}.tar"}

    source = place("{variant}" if sharing == "placeholder" else "acme")
    if sharing == "own":
        for variant in variants[1:]:
            layers[variant]["sources"] = {"sdk": place(variant)}
    if "lts" in layers:
        layers["lts"]["package"] = {"version": OLD}
    tables = {
        "platforms": platforms,
        "package": {"name": "acme", "version": OLD, "license": "MIT"},
        "sources": {"sdk": source | chance.choice([{}, {"root": f"acme-{number('root')}"}])},
        "files": [
            {"match": f"share/tls{number('skip')}/**", "role": "skip"},
            {"match": f"lib-{number('lib')}/*.so", "role": "library"},
            {"match": "share/**", "role": "data", "exclude": [f"debug-{number('exclude')}.key"]},
            {"match": "LICENSE", "role": "license"},
        ],
        "env": {"MODELS": f"{{data}}/models-{number('env')}"},
    }
    if build:
        tables["package"]["build"] = build
    if variants and chance.random() < 0.3:
        tables |= {"variants": {'"{flavor}"': {}}, "axes": {"flavor": layers}}
    elif variants:
        tables["variants"] = layers
    write("acme/recipe.toml", toml_text(chance, tables) + "\n")
    cells = []
    for variant in variants or ["default"]:
        has_own = sharing == "placeholder" or "sources" in layers.get(variant, {})
        for platform in platforms:
            stem = f"{variant if has_own else 'acme'}-{PLATFORMS[platform]}"
            line = variant if variant == "lts" else ""
            cells.append(Cell(variant, platform, stem, line, build, archive=f"{stem}-{OLD}.tar"))
    return cells


def random_update(chance, vendor, cells, site):
    """Has the vendor release something, and brings `cells` to what must become of them.

    Returns the arguments for `update`, and whether it must refuse them.
    """
    version = chance.choice(["2.5", "2.5", "1.0.1", "2025.01", OLD])
    variant = chance.choice(["*", *(cell.variant for cell in cells)])
    chosen = [cell for cell in cells if variant in ("*", cell.variant)]
    lines = {cell.version_line for cell in chosen}
    moving = chosen if version == OLD else [cell for cell in cells if cell.version_line in lines]
    arguments = {"version": version, "variants": variant}
    given = chosen[0].stem if version == OLD or chance.random() < 0.4 else ""
    slip = chance.choice(["", "", "", "", "old bytes", "missing"]) if version != OLD else ""
    for cell in moving:
        cell.archive = "other-r7.tar" if cell.stem == given else f"{cell.stem}-{version}.tar"
        cell.build = cell.build + 1 if version == OLD else 0
        cell.version = version.replace(".01", ".1")
        vendor.publish(cell.archive, cell.platform, version, cell.archive)
    unlucky = chance.choice(moving)
    if slip == "old bytes":
        vendor.publish(unlucky.archive, unlucky.platform, OLD, f"{unlucky.stem}-{OLD}.tar")
    elif slip == "missing":
        Path("site", unlucky.archive).unlink()
    if given:
        arguments["sources"] = {"sdk": f"{site.removeprefix('../')}/other-r7.tar"}
    return arguments, bool(slip or (given and len({cell.stem for cell in chosen}) > 1))


def saved():
    return {path.name: path.read_bytes() for path in Path("acme").iterdir()}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_package_holds_its_own_bytes_or_nothing_changes(libraries, empty_cache, seed):
    chance = random.Random(seed)
    things = "lib", "skip", "exclude", "env", "root"
    vendor = Vendor(libraries, {thing: chance.random() < 0.5 for thing in things})
    with hosted("site") as url:
        kind, site = chance.choice([("url", url), ("path", "../site")])
        cells = random_recipe(chance, vendor, kind, site)
        for cell in cells:
            vendor.publish(cell.archive, cell.platform, OLD, cell.archive)
        api.lock("./acme")
        before = saved()
        arguments, must_refuse = random_update(chance, vendor, cells, site)
        if must_refuse:
            with pytest.raises(api.SdkpackError):
                api.update("./acme", **arguments)
            assert saved() == before
            return
        assert not api.update("./acme", **arguments).to_do
    assert saved()["recipe.toml"].count(b"# Kept.") == before["recipe.toml"].count(b"# Kept.")
    for cell in cells:
        choice = {"variants": cell.variant, "platforms": cell.platform, "formats": "wheel"}
        [wheel] = api.build("./acme", **choice, locked=True, offline=True)
        version, _, label = wheel.name.split("-")[1].partition("+")
        assert (version, label) == (cell.version, f"sdk.{cell.build}".removesuffix(".0"))
        files = contents(wheel)
        [packaged] = (data for path, data in files.items() if path.endswith("libacme.so"))
        assert vendor.marks[cell.archive] in packaged
        assert b"secret" not in files.values()
        [record] = (data for path, data in files.items() if path.endswith("sdkpack.json"))
        assert json.loads(record)["env"]["MODELS"].removeprefix("${root}/") + "/model" in files
