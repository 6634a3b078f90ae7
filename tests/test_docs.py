"""The manual's examples run, and its generated parts are current."""

import json
import os
import re
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from generator import api
from generator.recipe.reader import read_recipe
from tests.support.commands import run, sdkpack
from tests.support.hosting import hosted
from tests.support.sdks import write
from tests.support.traps import TRAPS

SCRIPTS = Path(sys.executable).parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_tutorial_runs_and_prints_what_it_says(checkout):
    page, path = checkout / "docs/tutorial.md", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    output = run("bash", "-ec", "".join(blocks(page, "sh")), env=os.environ | {"PATH": path}).stdout
    expected = blocks(page, "text")
    assert len(expected) == 3
    assert all(text.strip() in output for text in expected)


def test_the_api_example_runs(checkout):
    [example] = blocks(checkout / "docs/commands.md", "python")
    assert run(sys.executable, "-c", example).stdout.endswith(".whl True []\n")


def test_the_example_recipe_is_valid(checkout):
    write("acme/recipe.toml", blocks(checkout / "docs/recipes.md", "toml")[0])
    assert [cell.package for cell in api.list_cells("acme")] == ["libacme"]


def test_every_example_of_recipe_keys_is_well_typed(checkout):
    pages = [
        checkout / f"docs/{name}.md" for name in ("recipes", "trees", "deliveries", "releases")
    ]
    for example in (block for page in pages for block in blocks(page, "toml")):
        assert read_recipe(write("recipe.toml", example)).tables == tomllib.loads(example)


def test_the_worked_examples_are_the_shipped_recipes(checkout):
    shipped = [checkout / "recipes" / name / "recipe.toml" for name in ("openvino", "onnxruntime")]
    assert blocks(checkout / "docs/examples.md", "toml") == [path.read_text() for path in shipped]


def test_the_reference_is_what_the_model_gives(checkout):
    page = (checkout / "docs/recipe-reference.md").read_text()
    assert page == sdkpack("schema", "--markdown").stdout


def test_the_comparison_has_every_trap(checkout):
    page = (checkout / "docs/verifiers.md").read_text()
    assert all(f"| {trap.fill.__doc__} | fails: {trap.check} |" in page for trap in TRAPS)


def test_the_schema_takes_the_shipped_recipes_and_refuses_a_typo(checkout):
    schema = json.loads(sdkpack("schema").stdout)
    for path in checkout.glob("recipes/*/recipe.toml"):
        jsonschema.validate(tomllib.loads(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"package": {"licence": "MIT"}}, schema)


def test_links_lead_somewhere(checkout):
    for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub("[`']", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("build graph", "graphengine"), ("build graphengine --variant as", "ascend")],
)
def test_bash_completes_recipes_and_variants(words, expected):
    script = f"""
        eval "$(sdkpack completion bash)"
        COMP_WORDS=(sdkpack {words}); COMP_CWORD={len(words.split())}
        _sdkpack_completion sdkpack; echo "${{COMPREPLY[@]}}"
    """
    done = run("bash", "-c", script, env={"PATH": f"{SCRIPTS}{os.pathsep}{os.defpath}"})
    assert done.stdout == f"{expected}\n"


def test_a_terminal_gets_live_progress_and_a_log_gets_plain_lines():
    command = f"{SCRIPTS}/sdkpack build graphengine --variant cpu"
    environment = os.environ | {"TERM": "xterm"}
    assert "\x1b[" in run("script", "-qec", command, os.devnull, env=environment).stdout
    log = run(*command.split(), "--out=again").stderr
    assert log.splitlines()[0] == "Vendoring graphengine cpu linux-64"


def test_the_manual_shows_what_is_really_rendered(checkout):
    make_sdk, _, draft, *_ = blocks(checkout / "docs/tutorial.md", "sh")
    run(
        "bash",
        "-ec",
        make_sdk + draft,
        env=os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.defpath}"},
    )
    page = checkout / "docs/rendering.md"
    write("mine/conda/build.sh.j2", blocks(page, "jinja")[0])
    with hosted() as url:
        [cell] = api.render(
            "acme", plain=True, templates="mine", sources={"sdk": f"{url}/acme-1.0.tar.gz"}
        )
    meta = (cell.path / "conda/meta.yaml").read_text()
    meta = re.sub(r"url: .*", "url: https://downloads.example.com/acme-1.0.tar.gz", meta)
    assert [re.sub(r"[0-9a-f]{64}", "…", meta)] == blocks(page, "yaml")
    [script] = blocks(page, "bash")
    assert (
        cell.path / "conda/build.sh"
    ).read_text() == script + 'echo "Built for the platform team"\n'
    rebuild, dry_run = blocks(checkout / "docs/commands.md", "console")
    command, *lines, _ = dry_run.splitlines()
    assert sdkpack(*command.split()[2:]).stdout.splitlines()[: len(lines)] == lines
    command, *lines = rebuild.splitlines()
    sdkpack(*command.split()[2:])
    again = sdkpack(*command.split()[2:])
    assert (again.stderr + again.stdout).splitlines() == lines
