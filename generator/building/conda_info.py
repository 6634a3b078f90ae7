"""The info folder of a conda package: what conda-build would derive from meta.yaml."""

import json

from generator.archives.tree import Member, Tree, inside
from generator.base import resources
from generator.base.settings import seconds_setting
from generator.model.record import RECORD_COPY
from generator.recipe.target import Target
from generator.vendoring.stage import StagedPackage

LICENSE_FOLDER = "info/licenses"
_FIRST_DAY_OF_1980 = 315532800  # The clock would make each build differ.


def conda_file_name(target: Target) -> str:
    return f"{target.conda_name}-{target.package.version}-{target.build_string}.conda"


def conda_info(target: Target, staged: StagedPackage) -> Tree:
    """All but paths.json, which needs the checksums that writing the payload gives."""
    license_field = {"license": staged.plan.license}
    documents: dict[str, object] = {
        "info/index.json": _index(target) | license_field,
        "info/about.json": _about(target) | license_field,
        "info/test/test_time_dependencies.json": target.test_requires,
    }
    if target.carries_run_export:
        documents["info/run_exports.json"] = {"weak": [target.run_export]}
    files = {
        name: Member.of(json.dumps(document, indent=2, sort_keys=True))
        for name, document in documents.items()
    }
    test_script = f"info/test/run_test{target.platform.script_suffix}"
    files[test_script] = Member.of(target.test_command + "\n")
    files |= inside("info/test", test_scripts(target))
    files[RECORD_COPY] = Member.of(staged.record.to_json())
    return files | inside(LICENSE_FOLDER, staged.licenses)


def test_scripts(target: Target) -> Tree:
    """The files that test its conda package."""
    folder = resources.PACKAGE / "probes"
    return {script: Member.of(folder / script) for script in target.test_scripts}


def _about(target: Target) -> dict[str, str]:
    about = {
        "home": target.package.homepage,
        "summary": target.summary,
        "description": target.package.description,
    }
    return {key: value for key, value in about.items() if value}


def _index(target: Target) -> dict[str, object]:
    os_name, _, arch = target.platform.name.partition("-")
    index: dict[str, object] = {
        "name": target.conda_name,
        "version": target.package.version,
        "build": target.build_string,
        "build_number": target.build_number,
        "subdir": target.platform.name,
        "platform": os_name,
        "arch": {"64": "x86_64", "32": "x86"}.get(arch, arch),
        "timestamp": int(1000 * (seconds_setting("SOURCE_DATE_EPOCH") or _FIRST_DAY_OF_1980)),
    }
    if target.track_feature:
        index["track_features"] = target.track_feature
    return index | {"depends": target.conda_depends, "constrains": target.conda_constrains}
