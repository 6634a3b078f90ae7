"""Folders that earlier releases published take all that today's commands do, and lose nothing."""

from pathlib import Path

import pytest

from generator import api
from tests.publishing.earlier_releases import COMMITS, REASON, published_by, recipe_of, restored
from tests.publishing.installers import pip_choice
from tests.publishing.stand_ins import snapshot


def yanks():
    """The reason for each file that is yanked. The folder must be sound."""
    files = api.published("site")
    assert {file.condition for file in files} == {"sound"}
    return {file.path.name: file.yanked for file in files if file.yanked is not None}


def builds(paths):
    """The names and versions of wheels, and the names and build numbers of conda packages."""
    wheels = {path.name.partition("-py3")[0] for path in paths if path.suffix == ".whl"}
    conda = [path.stem for path in paths if path.suffix == ".conda"]
    return wheels | {f"{stem.rpartition('-')[0]} {stem[-1]}" for stem in conda}


@pytest.mark.parametrize("make", [restored, pytest.param(published_by, marks=pytest.mark.large)])
@pytest.mark.parametrize("commit", COMMITS)
def test_an_earlier_folder_takes_a_new_build_and_yanks(commit, make, caplog):
    make(commit)
    is_first = commit == "9221459"
    before, earlier_yanks = snapshot("site"), yanks()
    assert list(earlier_yanks.values()) == [REASON] * (1 if is_first else 3)

    api.publish(api.build([recipe_of(name, "1.0", 2) for name in ("acme", "plain")]), to="site")
    assert yanks() == earlier_yanks and not caplog.messages
    assert pip_choice("site", "acme-cpu").startswith("acme_cpu-1.0+cu11.8.2-")

    wheels = {
        "acme": ["1.0+cu11.8", "1.0+cu11.8-1" if is_first else "1.0+cu11.8.1", "1.0+cu11.8.2"],
        "plain": ["1.0", "1.0-1" if is_first else "1.0.post1", "1.0.post2"],
    }
    for name, module, conda_names in (
        ("acme", "acme_cpu", ["acme", "acme-dev"]),
        ("plain", "plain", ["plain"]),
    ):
        whole = set()
        for build, version in enumerate(wheels[name]):
            expected = {f"{module}-{version}", *(f"{one}-1.0 {build}" for one in conda_names)}
            assert builds(api.yank(name, "1.0", folder="site", build=build)) == expected
            assert len(yanks()) == len(earlier_yanks) + len(expected)
            assert builds(api.yank(name, "1.0", folder="site", build=build, undo=True)) == expected
            whole |= expected
        assert builds(api.yank(name, "1.0", folder="site")) == whole
        assert builds(api.yank(name, "1.0", folder="site", undo=True)) == whole
    assert yanks() == earlier_yanks

    after = snapshot("site")
    pages = ("index.html", "index.json", "repodata.json")
    assert all(after[path] == state for path, state in before.items() if path.name not in pages)
    api.yank("acme", "2.0", folder="site", undo=True)
    assert not yanks() and not list(Path("site").rglob("*.yanked"))
    assert pip_choice("site", "acme-cpu").startswith("acme_cpu-2.0+cu11.8-")


def test_with_no_conda_package_to_tell_an_older_post_release_is_left_and_named(caplog):
    restored("d2e72cd")
    for path in Path("site").rglob("plain-*.conda"):
        path.unlink()
    assert builds(api.yank("plain", "1.0", folder="site")) == {"plain-1.0"}
    assert "plain-1.0.post1-py3" in caplog.text
    assert builds(api.yank("plain", "1.0.post1", folder="site")) == {"plain-1.0.post1"}
