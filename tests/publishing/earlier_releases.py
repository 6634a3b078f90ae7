"""Folders as earlier releases of sdkpack published them.

`published_by` runs a release from git's history. A checkout may have none, so `earlier/` keeps the
text of each such folder: its pages, its notes, and its packages' metadata and records. `restored`
packs that again. To write those files anew, run `python -m tests.publishing.earlier_releases`.
"""

import hashlib
import io
import json
import os
import re
import sys
import tarfile
import zipfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, write

COMMITS = ("9221459", "d2e72cd")
REASON = "It crashes."
_KEPT = Path(__file__).with_name("earlier")
_DESCRIBING = re.compile(r"(METADATA|WHEEL|info/index\.json|sdkpack\.json|share/sdkpack/.*)$")
_TABLES = {
    "acme": '[wheel]\nlabel = "cu11.8"\n[conda]\nsplit = true\n[variants.cpu]\n',
    "plain": '[wheel]\nlabel = ""\n',
}


def recipe_of(name, version, build):
    if not Path("sdk").exists():
        library("sdk/lib/libacme.so")
        write("sdk/include/acme.h", "")
    text = rules(library="lib/*", header="include/**") + _TABLES[name]
    return recipe(text, name=name, version=version, package=f"build = {build}")


def published_by(commit):
    """./site, with builds 0 and 1 of acme 1.0 and of plain 1.0, and with acme 2.0 yanked."""
    archive = Path("release.tar").absolute()
    run("git", "-C", Path(__file__).parents[2], "archive", "-o", archive, commit)
    Path("release").mkdir()
    run("tar", "-xf", archive, "-C", "release")

    def old(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path("release").absolute())}
        run(sys.executable, "-m", "generator", *arguments, env=environment)

    releases = [(name, "1.0", build) for name in _TABLES for build in (0, 1)]
    for release in [*releases, ("acme", "2.0", 0)]:
        old("build", recipe_of(*release), "--out=old")
    old("publish", "old", "--to=site")
    if commit == "9221459":  # It had no `yank`, and its manual said to do this.
        page = Path("site/simple/acme-cpu/index.json")
        document = json.loads(page.read_bytes())
        document["files"][-1]["yanked"] = REASON
        page.write_text(json.dumps(document))
        old("publish", "old", "--to=site")
    else:
        old("yank", "acme", "2.0", "--from=site", "--reason", REASON)


def restored(commit):
    """The same ./site. Its packages lack their other files, so the pages get new hashes."""
    kept = json.loads((_KEPT / f"{commit}.json").read_bytes())
    hashes = {}
    for name, package in kept["packages"].items():
        path = Path("site", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        _pack(path, package["files"])
        hashes[package["sha256"]] = _sha256(path)
    for name, text in kept["pages"].items():
        write(Path("site", name), re.sub(r"\w{64}", lambda old: hashes.get(old[0], old[0]), text))


def _sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _pack(path, files):
    if path.suffix == ".conda":
        info = {name: text for name, text in files.items() if name.startswith("info/")}
        rest = {name: text for name, text in files.items() if name not in info}
        files = {
            "metadata.json": '{"conda_pkg_format_version": 2}',
            f"info-{path.stem}.tar.zst": _tar_zst(info),
            f"pkg-{path.stem}.tar.zst": _tar_zst(rest),
        }
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def _tar_zst(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return zstandard.compress(buffer.getvalue())


def _keep(commit):
    pages, packages = {}, {}
    for path in sorted(path for path in Path("site").rglob("[!.]*") if path.is_file()):
        name = path.relative_to("site").as_posix()
        if path.suffix in (".whl", ".conda"):
            members = contents(path).items()
            files = {one: data.decode() for one, data in members if _DESCRIBING.search(one)}
            packages[name] = {"sha256": _sha256(path), "files": files}
        else:
            pages[name] = path.read_text(encoding="utf-8")
    text = json.dumps({"pages": pages, "packages": packages}, indent=1)
    write(_KEPT / f"{commit}.json", text + "\n")


if __name__ == "__main__":
    for commit in COMMITS:
        with TemporaryDirectory() as folder, chdir(folder):
            published_by(commit)
            _keep(commit)
