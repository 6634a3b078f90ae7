"""The generated GitHub Actions workflow."""

import os
import shutil
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from tests.publishing.stand_ins import HOSTILE, snapshot
from tests.support.commands import run, sdkpack
from tests.support.compilers import library
from tests.support.sdks import recipe, rules, write
from tests.support.tools import conda_tool

WORKFLOW = Path(".github/workflows/sdkpack.yml")
INSTALL = ("--install", "./tools/sdkpack")


def jobs(*arguments):
    sdkpack("workflow", *arguments, *INSTALL)
    run(conda_tool("actionlint"), WORKFLOW)
    return yaml.safe_load(WORKFLOW.read_bytes())["jobs"]


def test_each_cell_is_a_job_after_those_that_it_needs():
    places = ["--to", "https://wheels.example/", "--to", "quetz+https://conda.example/get/sdks"]
    found = jobs("poros", "fast_tokenizer", "--platform", "linux-*", *places)
    publish = found.pop("publish")
    assert found["libporos-gpu-cu116_linux-64"]["needs"] == [
        "libtorch-gpu-cu116_linux-64",
        "tensorrt-gpu-cu116_linux-64",
    ]
    assert publish["needs"] == list(found) and len(found) == 3 + 5
    assert publish["steps"][-1]["env"] == {
        name: f"${{{{ secrets.{name} }}}}"
        for name in ("QUETZ_API_KEY", "TWINE_PASSWORD", "TWINE_USERNAME")
    }
    assert "secrets" not in str(found)


def play(job, artifacts):
    """Run a job's own steps in a fresh copy of the repository, and stand in for the actions."""
    work = Path(shutil.copytree("repository", f"work/{len(list(Path().glob('work/*')))}"))
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    for step in job["steps"][3:]:
        action, given = step.get("uses", ""), step.get("with", {})
        if "upload-artifact" in action:
            shutil.copytree(work / given["path"], artifacts / given["name"])
        elif "download-artifact" in action:
            source = artifacts / given.get("name", "")
            shutil.copytree(source, work / given["path"], dirs_exist_ok=True)
        else:
            script = step["run"].replace("${{ '${{' }}", "\0")
            assert "${{" not in script
            script = script.replace("\0", "${{").replace("verify", "verify --static")
            run("bash", "-eo", "pipefail", "-c", script, cwd=work, env=os.environ | path)


def test_the_steps_build_and_publish_whatever_the_paths_hold(monkeypatch, tmp_path):
    folder, site = Path("repository", HOSTILE), tmp_path / f"{HOSTILE}\nsite"
    base = library(folder / "sdk/libbase.so")
    library(folder / "sdk/libtop.so", "int answer(void); int top(void) { return answer(); }", base)
    recipe(rules(library="libbase.so"), name="base", folder=folder / "base")
    needs = '[needs."libbase.so"]\nrecipe = "base"\n'
    recipe(rules(library="libtop.so") + needs, name="top", folder=folder / "top")
    with monkeypatch.context() as inside:
        inside.chdir("repository")
        found = jobs(f"{HOSTILE}/top", "--to", site)
    order = TopologicalSorter({name: job.get("needs", ()) for name, job in found.items()})
    for name in order.static_order():
        play(found[name], tmp_path / "artifacts")
    packages = [*site.rglob("*.whl"), *site.rglob("*.conda")]
    assert sorted(path.name.split("-")[0] for path in packages) == ["base", "base", "top", "top"]


def test_check_reports_drift_and_a_handwritten_workflow_is_kept():
    arguments = ["workflow", "poros", "--to", "pypirc:ours", *INSTALL]
    assert "Unpinned" in sdkpack(*arguments).stderr
    before = snapshot(".github")
    sdkpack(*arguments, "--check")
    assert sdkpack(*arguments, "--runner=big", "--check", status=1).stdout == f"{WORKFLOW}\n"
    assert snapshot(".github") == before
    write(WORKFLOW, "name: mine\n")
    assert "not written by sdkpack" in sdkpack(*arguments, status=1).stderr
    assert WORKFLOW.read_text() == "name: mine\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("--to", "https://me:Pa55word@wheels.example/", *INSTALL),
        ("--to", "site", "--install", "git+https://Pa55word@git.example/sdkpack"),
    ],
)
def test_credentials_are_kept_out_of_it(arguments):
    message = sdkpack("workflow", "poros", *arguments, status=2).stderr
    assert "secrets" in message and "Pa55word" not in message and not WORKFLOW.exists()


def test_a_recipe_outside_the_repository_is_refused():
    recipe()
    Path("repository").mkdir()
    done = sdkpack("workflow", "../demo", "--to=site", *INSTALL, status=2, cwd="repository")
    assert "root of its repository" in done.stderr
