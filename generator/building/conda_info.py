"""The info folder of a conda package: what conda-build would derive from meta.yaml."""

import json

from generator.archives.tree import Member, Tree, inside
from generator.base import resources
from generator.base.settings import seconds_setting
from generator.recipe.target import Target
from generator.vendoring.stage import StagedPackage

LICENSE_FOLDER = "info/licenses"
RECORD_COPY = "info/sdkpack.json"  # It can be read without unpacking the payload.
_FIRST_DAY_OF_1980 = 315532800  # The clock would make each build differ.


def conda_stem(target: Target, name: str) -> str:
    return f"{name}-{target.package.version}-{target.build_string}"


def conda_file_name(target: Target, name: str) -> str:
    return f"{conda_stem(target, name)}.conda"


def conda_info(target: Target, staged: StagedPackage) -> Tree:
    """All but paths.json, which needs the checksums that writing the payload gives."""
    documents: dict[str, object] = {
        "info/index.json": _index(target, staged.name),
        "info/about.json": _about(target),
        "info/test/test_time_dependencies.json": target.test_requires(staged.name),
    }
    if staged.name == (target.dev_package or target.package.name):
        documents["info/run_exports.json"] = {"weak": [target.run_export]}
    files = {
        name: Member.of(json.dumps(document, indent=2, sort_keys=True))
        for name, document in documents.items()
    }
    test_script = f"info/test/run_test{target.platform.script_suffix}"
    files[test_script] = Member.of(target.test_command(staged.name) + "\n")
    files |= inside("info/test", test_scripts(target, staged.name))
    files[RECORD_COPY] = Member.of(staged.record.to_json())
    return files | inside(LICENSE_FOLDER, staged.licenses)


def test_scripts(target: Target, name: str) -> Tree:
    """The files that test the conda package `name`."""
    folder = resources.PACKAGE / "probes"
    return {script: Member.of(folder / script) for script in target.test_scripts(name)}


def _about(target: Target) -> dict[str, str]:
    about = {
        "home": target.package.homepage,
        "license": target.package.license,
        "summary": target.summary,
        "description": target.package.description,
    }
    return {key: value for key, value in about.items() if value}


def _index(target: Target, name: str) -> dict[str, object]:
    os_name, _, arch = target.platform.name.partition("-")
    index: dict[str, object] = {
        "name": name,
        "version": target.package.version,
        "build": target.build_string,
        "build_number": target.build_number,
        "license": target.package.license,
        "subdir": target.platform.name,
        "platform": os_name,
        "arch": {"64": "x86_64", "32": "x86"}.get(arch, arch),
        "timestamp": int(1000 * (seconds_setting("SOURCE_DATE_EPOCH") or _FIRST_DAY_OF_1980)),
    }
    if name == target.dev_package:
        return index | {"depends": target.dev_depends, "constrains": []}
    if target.track_feature:
        index["track_features"] = target.track_feature
    return index | {"depends": target.conda_depends, "constrains": target.conda_constrains}
