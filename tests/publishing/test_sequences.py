"""Random publications, yanks, undos and deletions, killed at random points, against a model.

Set SDKPACK_TEST_SEEDS to try more than a few sequences.
"""

import hashlib
import itertools
import json
import multiprocessing
import os
import random
import re
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import pytest
from packaging.version import Version

from generator import api
from tests.publishing.installers import conda_choice, pip_choice
from tests.publishing.stand_ins import plain_conda
from tests.support.compilers import library
from tests.support.sdks import index_json, recipe, rules

SITE = Path("site")
BASE_RELEASES = [("1.0", 0), ("1.0", 1), ("1.0.post1", 0), ("2.0", 0)]
BASE = rules(library="libbase.so") + '[wheel]\nlabel = "cu11.8"\n'
USER = rules(library="libuser.so") + '[needs."libbase.so"]\nrecipe = "../base"\n'


@dataclass(frozen=True)
class Built:
    """A package. Each has a twin, with the same name and other bytes."""

    source: Path
    sdk: str
    version: str
    build: int
    sha256: str

    @property
    def is_wheel(self):
        return self.source.suffix == ".whl"

    @property
    def path(self):
        folder = f"simple/{self.sdk}" if self.is_wheel else "conda/linux-64"
        return SITE / folder / self.source.name

    def has_note(self):
        return any(Path(f"{self.path}{kept}.yanked").exists() for kept in ("", f".{self.sha256}"))


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def lots(tmp_path_factory):
    """The wheel and the conda package of each release. `user` needs the first build of `base`."""
    top, made = tmp_path_factory.mktemp("lots"), []
    library(top / "sdk/libuser.so", "", library(top / "sdk/libbase.so"))
    for edition, (version, build) in itertools.product("ab", BASE_RELEASES):
        package = f'summary = "{edition}"\nbuild = {build}'
        folders = [recipe(BASE, name="base", version=version, package=package, folder=top / "base")]
        if (version, build) == ("1.0", 0):
            folders += [
                recipe(USER, name="user", version="1.0", package=package, folder=top / "user")
            ]
        for folder in folders:
            paths = api.build(folder, out=top / edition)
            made.append([Built(path, folder.name, version, build, sha256(path)) for path in paths])
    return made


@dataclass
class Model:
    """A yank belongs to a file's bytes, even while the file is gone."""

    present: set = field(default_factory=set)
    yanked: set = field(default_factory=set)

    def offered(self, sdk, *, wheels):
        files = self.present - self.yanked
        return [file for file in files if file.sdk == sdk and file.is_wheel == wheels]


def killed_at(step, command):
    """Run a command in a process that dies before that change to the folder. Whether it did."""

    def run():
        changes = itertools.count()

        def audit(event, arguments):
            is_change = event in ("os.rename", "os.remove", "os.mkdir", "os.chmod")
            if is_change and str(arguments[0]).startswith("site") and next(changes) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(audit)
        command()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def on_pages():
    """What each kind of page says of a file: its hash, and whether it is yanked."""
    html, documents = {}, {}
    for page in SITE.glob("simple/*/index.html"):
        for url, digest, rest in re.findall(r'href="(.*?)#sha256=(\w+)"(.*)', page.read_text()):
            html[page.parent / unquote(url)] = digest, "data-yanked" in rest
    for page in SITE.glob("simple/*/index.json"):
        for file in json.loads(page.read_bytes())["files"]:
            documents[page.parent / file["filename"]] = file["hashes"]["sha256"], "yanked" in file
    for page in SITE.glob("conda/*/repodata.json"):
        repodata = json.loads(page.read_bytes())
        for table in ("packages.conda", "packages.yanked"):
            for name, entry in repodata.get(table, {}).items():
                documents[page.parent / name] = entry["sha256"], table == "packages.yanked"
    return html, documents


def pages_agree_with(model):
    expected = {file.path: (file.sha256, file in model.yanked) for file in model.present}
    wheels = {path: state for path, state in expected.items() if path.suffix == ".whl"}
    projects = {path.parent.name for path in wheels}
    root = SITE / "simple/index.html"
    linked = set(re.findall(r'href="(.*)/"', root.read_text())) if root.exists() else set()
    return on_pages() == (wheels, expected) and projects <= linked


def publication(chance, model, lots):
    """Each kind of step gives a command, and the model after it or else None for a refusal."""
    lot = chance.choice(lots)
    taken = {file.path for file in model.present - set(lot)}
    after = Model(model.present | set(lot), model.yanked)

    def command():
        api.publish([file.source for file in lot], to=SITE, needs_elsewhere=True)

    return command, None if any(file.path in taken for file in lot) else after


def yank_or_undo(chance, model, lots):
    one, undo = chance.choice(lots)[0], chance.random() < 0.4
    build = chance.choice([None, one.build])
    same = [file for file in model.present if (file.sdk, file.version) == (one.sdk, one.version)]
    files = {file for file in same if build in (None, file.build)}
    if undo and not files & model.yanked:
        return yank_or_undo(chance, model, lots)

    def command():
        api.yank(one.sdk, one.version, folder=SITE, build=build, undo=undo)

    after = Model(model.present, model.yanked - files if undo else model.yanked | files)
    return command, after if files else None


def delete(chance, model):
    file = chance.choice(sorted(model.present, key=lambda file: file.path))
    if file.is_wheel and chance.random() < 0.3:
        Path(f"{file.path}.metadata").unlink(missing_ok=True)
        return
    if file.path not in on_pages()[1] and Path(f"{file.path}.yanked").exists():
        model.yanked.discard(file)  # No page ever had its hash, so nothing can know it again.
    file.path.unlink()
    model.present.remove(file)


def after_a_kill(before, after):
    """Each file must be as it was, or as it was to be."""
    files = before.present | after.present
    present = {file for file in files if file.path.exists()}
    assert before.present <= present and all(sha256(file.path) == file.sha256 for file in present)
    yanked = (before.yanked - present) | {file for file in present if file.has_note()}
    assert before.yanked & after.yanked <= yanked <= before.yanked | after.yanked
    return Model(present, yanked)


def take_a_step(chance, model, lots):
    if model.present and chance.random() < 0.2:
        delete(chance, model)
        return model
    command, after = chance.choice([publication, yank_or_undo])(chance, model, lots)
    if after is None:
        with pytest.raises(api.SdkpackError, match=r"other bytes|has no |nothing is published"):
            command()
        return model
    if chance.random() < 0.6:
        if killed_at(chance.randrange(chance.choice([12, 45])), command):
            before, model = model, after_a_kill(model, after)
            if model not in (before, after):
                assert any(file.is_faulty for file in api.published(SITE))
            require_honest_report(model)
            if chance.random() < 0.5:
                return model
            command()
    else:
        command()
    assert pages_agree_with(after)
    assert not any(file.is_faulty for file in api.published(SITE))
    return after


def require_honest_report(model):
    """`published` may call the folder sound only if installers see just what the model has."""
    if model.present and not any(file.is_faulty for file in api.published(SITE)):
        assert pages_agree_with(model)
        wheels = [file.path for file in model.present if file.is_wheel]
        assert all(Path(f"{wheel}.metadata").exists() for wheel in wheels)


def newest(files):
    ranked = sorted(files, key=lambda file: (Version(file.version), file.build))
    return ranked[-1].source.name if ranked else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("SDKPACK_TEST_SEEDS", "4"))))
def test_a_folder_follows_the_model_and_installers_agree(lots, seed):
    chance, model = random.Random(seed), Model()
    for _ in range(40):
        model = take_a_step(chance, model, lots)
        require_honest_report(model)
    # Any publication finishes what is left.
    while (last := publication(chance, model, lots))[1] is None:
        pass
    command, model = last
    command()
    assert pages_agree_with(model) and not list(SITE.rglob("*.part"))

    assert pip_choice(SITE, "base") == newest(model.offered("base", wheels=True))
    bases = model.offered("base", wheels=False)
    for spec in index_json(lots[0][1].source)["depends"]:
        if not spec.startswith("__"):
            plain_conda("runtimes", spec.split()[0], "99")
    if Path("runtimes").exists():
        api.publish("runtimes", to=SITE)
    assert conda_choice(SITE, "base") == newest(bases)
    has_its_need = any((file.version, file.build) == ("1.0", 0) for file in bases)
    user = newest(model.offered("user", wheels=False))
    assert conda_choice(SITE, "user") == (user if has_its_need else None)
