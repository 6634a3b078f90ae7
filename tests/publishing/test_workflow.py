"""The generated GitHub Actions workflow."""

import os
import shutil
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from generator import api
from generator.publish.wheel_server import WheelServer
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


def play(job, artifacts, skip=""):
    """Run a job's own steps in a fresh copy of the repository, and stand in for the actions."""
    work = Path(shutil.copytree("repository", f"work/{len(list(Path().glob('work/*')))}"))
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    for step in job["steps"][3:]:
        action, given = step.get("uses", ""), step.get("with", {})
        if step.get("name") == skip:
            continue
        if "upload-artifact" in action:
            shutil.copytree(work / given["path"], artifacts / given["name"])
        elif "download-artifact" in action:
            source = artifacts / given.get("name", "")
            shutil.copytree(source, work / given["path"], dirs_exist_ok=True)
        else:
            script = step["run"].replace("${{ '${{' }}", "\0")
            assert "${{" not in script
            script = script.replace("\0", "${{")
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


def test_the_verify_step_stops_a_package_that_cannot_be_installed(monkeypatch, tmp_path):
    library("repository/sdk/libbase.so")
    text = rules(library="libbase.so") + '[wheel]\ndepends = ["pip>=9999"]\n'
    recipe(text + '[conda]\ndepends = ["zlib >=9999"]\n', name="base", folder="repository/base")
    with monkeypatch.context() as inside:
        inside.chdir("repository")
        found = jobs("./base", "--to", tmp_path / "site")
    with pytest.raises(AssertionError, match="2 packages: 0 passed, 2 failed"):
        play(found["base_linux-64"], tmp_path / "artifacts")
    assert not Path("artifacts").exists()


def chain_of_three(private):
    """`top` needs `middle`, which needs `base`. The one that is named is private."""
    below = None
    for name in ("base", "middle", "top"):
        path, text = Path(f"repository/sdk/lib{name}.so"), rules(library=f"lib{name}.so")
        if below:
            code = f"int {below}(void); int {name}(void) {{ return {below}(); }}"
            library(path, code, path.with_name(f"lib{below}.so"))
            text += f'[needs."lib{below}.so"]\nrecipe = "{below}"\n'
        else:
            library(path, "int base(void) { return 1; }")
        package = "private = true" if name == private else ""
        recipe(text, name=name, package=package, folder=Path("repository", name))
        below = name


def names_in(folder):
    packages = [*folder.rglob("*.whl"), *folder.rglob("*.conda")]
    return sorted(path.name.split("-")[0] for path in packages)


def test_private_packages_are_published_and_never_become_artifacts(monkeypatch, tmp_path):
    chain_of_three(private="middle")
    with monkeypatch.context() as inside:
        inside.chdir("repository")
        found = jobs("./top", "--to", tmp_path / "site")
    for job in found.values():
        play(job, tmp_path / "artifacts", skip="Verify")
    assert names_in(tmp_path / "artifacts") == ["base", "base"]
    assert names_in(tmp_path / "site") == ["base", "base", "middle", "middle", "top", "top"]
    assert [step["name"] for step in found["publish"]["steps"][-2:]] == ["Verify", "Publish"]


def test_a_recipe_made_private_later_stops_the_old_workflows_upload(monkeypatch, tmp_path):
    chain_of_three(private=None)
    with monkeypatch.context() as inside:
        inside.chdir("repository")
        found = jobs("./base", "--to", tmp_path / "site")
    chain_of_three(private="base")
    with pytest.raises(AssertionError, match="marked private"):
        play(found["base_linux-64"], tmp_path / "artifacts", skip="Verify")
    assert not Path("artifacts").exists()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("workflow_dispatch:", "release:"),
        lambda text: text + "env:\n  A: b\n",
        lambda text: text.rstrip().rpartition("\n")[0],
    ],
)
def test_a_hand_edit_is_kept_unless_forced(edit):
    arguments = {"to": "pypirc:pypi", "install": "./tools/sdkpack"}
    api.workflow("poros", runner="earlier", **arguments)
    api.workflow("poros", **arguments)
    written = WORKFLOW.read_text()
    assert "earlier" not in written
    WORKFLOW.write_text(edit(written))
    with pytest.raises(api.SdkpackError, match=r"edited by hand.*--force"):
        api.workflow("poros", **arguments)
    assert WORKFLOW.read_text() == edit(written)
    sdkpack("workflow", "poros", "--to", "pypirc:pypi", *INSTALL, "--force")
    assert WORKFLOW.read_text() == written


def test_check_reports_drift_and_a_handwritten_workflow_is_kept():
    arguments = ["workflow", "poros", "--to", "pypirc:pypi", *INSTALL]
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
        ("--to", "https://wheels.example/up;jsessionid=Pa55word", *INSTALL),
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


def test_a_section_of_pypirc_needs_a_runner_that_has_the_file():
    arguments = {"to": "pypirc:ours", "install": "./tools/sdkpack"}
    with pytest.raises(api.SdkpackError, match=r"no ~/\.pypirc.*`repository` URL"):
        api.workflow("poros", **arguments)
    assert not WORKFLOW.exists()
    api.workflow("poros", runner="ours", **arguments)
    assert "id-token" not in WORKFLOW.read_text()


def test_only_the_job_that_publishes_to_pypi_may_ask_for_a_token():
    found = jobs("graphengine", "--to", "pypirc:testpypi")
    assert found.pop("publish")["permissions"] == {"contents": "read", "id-token": "write"}
    assert not any("permissions" in job for job in found.values())


def test_secrets_that_are_not_stored_leave_the_login_to_trusted_publishing(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("TWINE_USERNAME", "TWINE_PASSWORD"):
        monkeypatch.setenv(name, "")
    # twine makes this exchange with PyPI alone, which a test does not reach.
    monkeypatch.setattr("twine.auth.Resolver.make_trusted_publishing_token", lambda _: "minted")
    assert WheelServer(section="pypi")._upload_login() == ("__token__", "minted")


@pytest.mark.parametrize("install", ["sdkpack", "SdkPack[emulate]>=0.1"])
def test_sdkpack_is_not_installed_by_name(install):
    with pytest.raises(api.SdkpackError, match="stranger's package"):
        api.workflow("poros", to="pypirc:pypi", install=install)


@pytest.mark.parametrize(("runner", "warns"), [("ubuntu-latest", True), ("self-hosted", False)])
def test_a_folder_gets_a_warning_only_on_githubs_runners(runner, warns, caplog):
    api.workflow("poros", to="./site", install=".", runner=runner)
    assert ("see --runner" in caplog.text) == warns
