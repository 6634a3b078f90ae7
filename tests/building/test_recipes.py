"""How a recipe's layers resolve, and the shipped matrix."""

import json
from collections import Counter
from pathlib import Path

import pytest

from generator import api
from generator.building.conda_info import conda_file_name
from generator.recipe.catalog import Catalog
from tests.support.commands import build, run, sdkpack
from tests.support.sdks import DEMO_RULES, contents, demo_sdk, index_json, payload, recipe, write
from tests.support.tools import conda_install, pip_install

LAYERS = """
[values]
level = "recipe"
[presets.shared]
values.level = "preset"
[variants.plain]
[variants.preset]
use = ["shared"]
[variants."v-{size}-{extra}"]
use = ["shared"]
values.level = "variant"
platforms = ["linux-64", "osx-64", "win-64"]
on."osx-*".values.level = "platform"
[axes]
size = { s = {}, l = { values.level = "axis {size}" } }
extra = { "" = {}, x = {} }
[[unsupported]]
variant = "*-x"
platform = "win-*"
reason = "no"
"""


def targets(*names):
    catalog = Catalog()
    return catalog.resolve(catalog.choose(names))


def test_axes_multiply_and_later_layers_win():
    found = targets(recipe(DEMO_RULES + LAYERS, source='path = "{level}"'))
    levels = {(t.variant, t.platform.name): Path(t.sources[0].location).name for t in found}
    assert len(levels) == 2 + 4 * 3 - 2
    assert levels["plain", "linux-64"] == "recipe"
    assert levels["preset", "linux-64"] == "preset"
    assert levels["v-s", "linux-64"] == "variant"
    assert levels["v-s-x", "osx-64"] == "platform"
    assert levels["v-l", "osx-64"] == "axis l"


def test_a_recipe_extends_a_shipped_one_and_keeps_its_pins_and_licence():
    own = 'extends = "graphengine"\npackage.build = 2\nfloors.glibc = "2.28"\nwheel.label = ""\n'
    write("recipes/graphengine/recipe.toml", own)
    wheel, conda = build("graphengine", "--variant", "cpu", "--locked")
    assert wheel.name.startswith("libgraph_cpu-0.3.1.post2-py3")
    assert "__glibc >=2.28,<3.0.a0" in index_json(conda)["depends"]
    assert "info/licenses/Apache-2.0.txt" in contents(conda)


def test_an_inherited_path_or_licence_starts_at_the_recipe_that_names_it():
    recipe(folder="base/demo", package='license_files = ["LICENSE"]')
    write("base/demo/LICENSE", "the base's")
    write("mine/LICENSE", "another")
    write("mine/recipe.toml", 'extends = "../base/demo"')
    write("moved/recipe.toml", 'extends = "../mine"\nsources.sdk.path = "sdk"')
    write("lite/recipe.toml", 'extends = "paddle_lite"')
    mine, moved = targets("mine", "moved")
    assert Path(mine.sources[0].location) == Path("base/sdk").resolve()
    assert mine.license_files["LICENSE"].read_text() == "the base's"
    assert Path(moved.sources[0].location) == Path("moved/sdk").resolve()
    opt = next(target for target in targets("lite") if target.variant == "local-opt")
    assert Path(opt.sources[0].location) == Path("build.opt").resolve()


def test_licence_files_with_one_name_are_all_kept():
    demo_sdk()
    paths = ["a/LICENSE", "b/LICENSE", "x/a/license", "NOTICE"]
    for path in paths:
        write(f"demo/{path}", path)
    for package in api.build(recipe(package=f"license_files = {json.dumps(paths)}")):
        texts = {
            n.split("licenses/")[1]: t for n, t in contents(package).items() if "licenses/" in n
        }
        assert texts == {
            "a-LICENSE": b"a/LICENSE",
            "b-LICENSE": b"b/LICENSE",
            "2-a-license": b"x/a/license",
            "NOTICE": b"NOTICE",
            "LICENSE": b"The vendor's licence.\n",
        }


@pytest.mark.parametrize(
    ("cuda", "pin"), [("12", ">=12,<13"), ("12.0", ">=12.0,<12.1"), ("12.4.1", ">=12.4,<12.5")]
)
def test_a_cuda_version_stands_for_all_that_it_leaves_open(cuda, pin):
    [target] = targets(recipe(DEMO_RULES + f'[variants.gpu]\ncuda = "{cuda}"'))
    assert {f"cuda-version {pin}", f"__cuda >={cuda}"} <= set(target.conda_depends)


def test_no_two_shipped_cells_share_a_file_name():
    every = targets()
    assert {target.recipe.name for target in every} == {
        *("poros", "libtorch", "tensorrt", "fast_tokenizer"),
        *("paddle_lite", "paddle_inference", "graphengine", "openvino", "onnxruntime"),
    }
    conda = Counter(conda_file_name(t) for t in every if "conda" in t.formats)
    wheels = Counter((t.module, t.platform.wheel_os, t.platform.wheel_arch) for t in every)
    assert max(conda.values()) == max(wheels.values()) == 1


def test_variants_that_differ_in_name_cannot_share_a_conda_environment():
    demo_sdk()
    variants = '[variants.one]\n[variants.two]\npackage.name = "other"'
    packages = build(recipe(DEMO_RULES + variants), "--variant", "*", "--format", "conda")
    conda_install("one", packages, "demo")
    with pytest.raises(AssertionError, match="Could not solve"):
        conda_install("both", packages, "demo", "other")


def test_list_and_render_cover_the_same_cells():
    cells = json.loads(sdkpack("list", "--json").stdout)
    sdkpack("render")
    scripts = {path.parts[1:4] for path in Path("rendered").glob("*/*/*/wheel/build_wheel.sh")}
    assert scripts == {(cell["recipe"], cell["variant"], cell["platform"]) for cell in cells}
    assert "poros             gpu-cu116" in sdkpack("list").stdout


@pytest.mark.parametrize("save", [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n")])
def test_a_bom_or_crlf_changes_nothing(save):
    demo_sdk()
    path = recipe(package='description = """\nCafé\n推理库\n"""') / "recipe.toml"
    clean = [package.read_bytes() for package in build("demo")]
    path.write_bytes(save(path.read_text()).encode())
    assert [package.read_bytes() for package in build("demo")] == clean


def test_a_users_text_stays_text_in_the_packages():
    text = 'it\'s "quoted" $HOME `id` {{ 7*7 }} # [win] 推理\nRequires-Dist: evil'
    name = 'né "x" $(id) `y`, {{z}} # [w].h'
    write(demo_sdk("a sdk é") / "include" / name, "")
    package = f"summary = {json.dumps(text)}\ndescription = {json.dumps(text)}"
    folder = recipe(package=package, source='path = "../a sdk é"', folder="my recipe ü")
    wheel, conda = build(folder, "--out", "out put $x")
    python = pip_install("a venv é", wheel)
    code = (
        "import demo, json, importlib.metadata as m; demo.load(); d = m.distribution('demo');"
        "print(json.dumps([d.metadata['Summary'], d.requires]))"
    )
    assert json.loads(run(python, "-c", code).stdout) == [text.replace("\n", " "), None]
    assert json.loads(contents(conda)["info/about.json"])["description"] == text
    assert f"include/{name}" in payload(conda)
    assert all(report.ok for report in api.verify([wheel, conda], standard=False))


def test_a_users_template_replaces_the_shipped_one_in_both_routes():
    demo_sdk()
    write(
        "mine/wheel/METADATA.j2",
        '{% include "shipped/wheel/METADATA.j2" %}Ask the platform team.\n',
    )
    [wheel] = build(recipe(), "--templates", "mine", "--format", "wheel")
    sdkpack("render", "demo", "--templates", "mine")
    metadata = Path("rendered/demo/default/linux-64/wheel/METADATA").read_bytes()
    for text in (metadata, contents(wheel)["demo-1.2.0+sdk.dist-info/METADATA"]):
        assert text.endswith(b"Ask the platform team.\n")
