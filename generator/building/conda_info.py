"""The info folder of a conda package: what conda-build would derive from meta.yaml."""

import json
from pathlib import Path

from generator.archives.tree import Member, Tree
from generator.base.settings import seconds_setting
from generator.probes import load_test
from generator.recipe.target import Target
from generator.vendoring.stage import Staged

_FIRST_DAY_OF_1980 = 315532800  # The clock would make each build differ.


def conda_stem(target: Target, name: str) -> str:
    return f"{name}-{target.package.version}-{target.build_string}"


def conda_info(target: Target, staged: Staged) -> Tree:
    package = target.package
    about = {
        "home": package.homepage,
        "license": package.license,
        "summary": target.summary,
        "description": package.description,
    }
    documents: dict[str, object] = {
        "index.json": _index(target, staged.name),
        "about.json": {key: value for key, value in about.items() if value},
        "test/test_time_dependencies.json": ["python"] * target.platform.conda_runtimes,
    }
    if staged.name == (target.dev_package or package.name):
        documents["run_exports.json"] = {"weak": [target.run_export]}
    files = {
        name: Member.of(json.dumps(d, indent=2, sort_keys=True)) for name, d in documents.items()
    }
    files["test/load_test.py"] = Member.of(Path(load_test.__file__))
    script = "run_test.bat" if target.platform.os == "win" else "run_test.sh"
    files[f"test/{script}"] = Member.of(f"{target.test_command(staged.name)}\n")
    files |= {f"licenses/{name}": member for name, member in staged.licenses.items()}
    return {f"info/{name}": member for name, member in files.items()}


def _index(target: Target, name: str) -> dict[str, object]:
    dev = name == target.dev_package
    os_name, _, arch = target.platform.name.partition("-")
    feature = "" if dev else target.track_feature
    return {
        "name": name,
        "version": target.package.version,
        "build": target.build_string,
        "build_number": target.build_number,
        "depends": target.dev_depends if dev else target.conda_depends,
        "license": target.package.license,
        "subdir": target.platform.name,
        "platform": os_name,
        "arch": {"64": "x86_64", "32": "x86"}.get(arch, arch),
        "constrains": [] if dev else target.conda_constrains,
        "timestamp": int(1000 * (seconds_setting("SOURCE_DATE_EPOCH") or _FIRST_DAY_OF_1980)),
        **({"track_features": feature} if feature else {}),
    }
