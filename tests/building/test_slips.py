"""Slips in a recipe: those that would change a package are refused, and the rest are reported."""

from pathlib import Path

import pytest

from generator import api
from generator.base.errors import UsageError
from tests.support.commands import sdkpack
from tests.support.sdks import DEMO_RULES, demo_sdk, recipe, write

EXTRA = '[sources.extra]\npath = "extra"\n'
USES_EXTRA = 'files = [{ source = "extra", match = "*", role = "data" }]\n'


def test_a_mistyped_source_is_refused_in_the_variant_that_has_it():
    demo_sdk()
    recipe(DEMO_RULES + '[variants.cpu]\n[variants.gpu]\nsources.skd.path = "../gpu"')
    with pytest.raises(UsageError, match=r"uses the source 'skd'. Did you mean 'sdk'\?.*in gpu"):
        api.build("demo", variants="gpu")
    assert len(api.build("demo", variants="cpu")) == 2


def test_expect_excuses_an_unused_source_but_not_a_mistyped_one():
    checked = '[sources.{}]\npath = "../gpu"\nexpect."version.txt" = ["GPU: ON"]\n'
    assert len(api.list_cells(recipe(DEMO_RULES + checked.format("options")))) == 1
    with pytest.raises(UsageError, match=r"uses the source 'skd'. Did you mean 'sdk'"):
        api.list_cells(recipe(DEMO_RULES + checked.format("skd")))


def test_a_source_may_serve_just_some_of_its_layers_cells():
    recipe(DEMO_RULES + EXTRA + f"[variants.cpu]\n[variants.gpu]\n{USES_EXTRA}")
    assert len(api.list_cells("demo")) == 2
    write("cpu/recipe.toml", 'extends = "demo"\n[[unsupported]]\nvariant = "gpu"\nreason = "no"')
    assert len(api.list_cells("cpu")) == 1


def test_another_variants_use_does_not_excuse_a_variants_own_source():
    own = 'sources.extra.path = "x"\n'
    recipe(DEMO_RULES + f"[variants.cpu]\n{own}[variants.gpu]\n{own}{USES_EXTRA}")
    with pytest.raises(UsageError, match=r"uses the source 'extra'.*in cpu"):
        api.list_cells("demo")


def rule(role, key):
    return f'[[files]]\nmatch = "x"\nrole = "{role}"\n{key}'


@pytest.mark.parametrize(
    ("text", "report"),
    [
        ('[presets.spare]\non.linux-64.cuda = "12"', "[presets.spare] has no effect: no layer has"),
        ("[axes.size.s]\n[axes.size.l]", "[axes.size] has no effect: no variant has {size}"),
        ('[values]\nsufix = "x"', "values.sufix has no effect: no source, rule, need or test"),
        ('[on.linux-32]\ncuda = "12"', "[on.linux-32] has no effect: it fits none of its layer's"),
        ('[on."linux-*"]\nplatforms = ["osx-64"]', 'on."linux-*".platforms has no effect'),
        ('[[unsupported]]\nplatform = "win64"\nreason = ""', "fits none. Did you mean 'win-64'?"),
        (
            '[variants.openblas]\n[[unsupported]]\nvariant = "openbals"\nreason = "no"',
            "unsupported[1].variant has no effect: 'openbals' fits none. Did you mean 'openblas'?",
        ),
        ('[variants.a.sources.sdk]\nmirrors = ["http://m"]', "sdk.mirrors has no effect: it needs"),
        ('[variants.a.sources.sdk]\nurl = "http://u"\ntag = "t"\n[variants.b]', "sdk.tag has no"),
        ('[needs.x]\nhost = "h"\nfolder = "f"', "needs.x.folder has no effect: it needs `pypi`"),
        (
            '[needs.x]\nconda = "c"\nsearch = ["/s"]',
            "needs.x.search has no effect: it needs `host`",
        ),
        ('[needs.x]\nhost = "h"\nvariant = "v"', "x.variant has no effect: it needs `recipe`"),
        ('[needs.x]\nrecipe = "tensorrt"\nconda = "c"', "needs.x.conda has no effect: `recipe`"),
        (rule("library", "third_party = true"), "files[5].third_party has no effect"),
        (rule("header", "clear_execstack = true"), "files[5].clear_execstack has no effect"),
        ("[variants.a]\ngpu = false", "variants.a.gpu has no effect: it needs `cuda`"),
        ('[floors]\nmacos = "11"', "floors.macos has no effect: it is only for macOS"),
        (
            '[on.linux-64]\ncuda = "11"\n[variants.a]\ncuda = "12"',
            "on.linux-64.cuda has no effect: a later layer replaces it in every cell",
        ),
    ],
)
def test_a_key_with_no_effect_is_reported_once(text, report, caplog):
    path = recipe(DEMO_RULES + text).resolve() / "recipe.toml"
    api.list_cells("demo")
    [message] = caplog.messages
    assert message.startswith(f"{path}: ")
    assert report in message


def test_such_a_recipe_still_builds():
    demo_sdk()
    done = sdkpack("build", recipe(DEMO_RULES + "[presets.spare]"))
    assert "[presets.spare] has no effect" in done.stderr
    assert len(done.stdout.splitlines()) == 2


def test_the_shipped_recipes_and_one_that_narrows_them_get_no_report(caplog):
    write("recipes/mine/recipe.toml", 'extends = "fast_tokenizer"\nplatforms = ["linux-64"]')
    assert "mine" in {cell.recipe for cell in api.list_cells()}
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("name", "text", "package_format", "file"),
    [
        ("demo", "", "wheel", "demo-1.2.0+sdk-py3-none-manylinux*x86_64.whl"),
        ("demo", "", "conda", "demo-1.2.0-h"),
        ("demo-dev", "", "conda", "demo-dev-1.2.0-h"),
        ("demo_gpu", "[variants.gpu]", "wheel", "demo_gpu-1.2.0"),
    ],
)
def test_two_recipes_cannot_make_one_file(name, text, package_format, file):
    demo_sdk()
    recipe(DEMO_RULES + "[conda]\nsplit = true\n" + text, folder="one")
    recipe(name=name, folder="two")
    with pytest.raises(UsageError, match=r"one/recipe.toml .* and .*two/recipe.toml") as refused:
        api.build(["one", "two"], formats=package_format)
    assert f"would both make {file}" in str(refused.value)
    assert not Path("dist").exists()


def test_a_cell_cannot_make_the_file_of_one_that_is_built_in_another_run():
    both = '[variants.a]\nplatforms = ["linux-armv7l", "linux-armel"]\nwheel.manylinux = false'
    with pytest.raises(UsageError, match=r"on linux-armel\) and .* on linux-armv7l\) would both"):
        api.build(recipe(DEMO_RULES + both), platforms="linux-armel")


def test_two_recipes_cannot_be_rendered_to_one_folder():
    folders = [recipe(folder="a/demo"), recipe(name="other", folder="b/demo")]
    with pytest.raises(UsageError, match="would both be rendered to demo/default/linux-64"):
        api.render(folders)
    assert not Path("rendered").exists()
