"""What must be the same in a package, whichever route made it."""

import json
import os
import tarfile
import zipfile
from pathlib import Path

import zstandard

from tests.publishing.stand_ins import rattler_build
from tests.support.sdks import contents, index_json, payload
from tests.support.tools import conda_build

BUILDERS = {"v0": conda_build, "v1": rattler_build}


def specs(texts):
    """rattler-build spells an exact version with ==."""
    return {text.replace(" ==", " ") for text in texts}


def installed(package):
    """rattler-build adds its test's files, and conda-build points each link at its chain's end."""
    files = {k: v for k, v in payload(package).items() if "conda/test-files/" not in k}

    def end(path):
        link = files.get(path)  # A folder is not among them.
        return end(os.path.normpath(Path(path).parent / link)) if isinstance(link, str) else path

    return {path: end(path) if isinstance(data, str) else data for path, data in files.items()}


def executables(package):
    with zipfile.ZipFile(package) as archive:
        [name] = [name for name in archive.namelist() if name.startswith("pkg-")]
        stream = zstandard.ZstdDecompressor().stream_reader(archive.open(name))
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            names = {info.name for info in tar if info.isfile() and info.mode & 0o100}
    return names & installed(package).keys()


def essence(package):
    """What must not depend on who built the package."""
    files, index = contents(package), index_json(package)
    about = json.loads(files["info/about.json"])
    return {
        "payload": installed(package),
        "executable": executables(package),
        "licenses": {Path(k).name: v for k, v in files.items() if k.startswith("info/licenses/")},
        "run_exports": specs(json.loads(files.get("info/run_exports.json", "{}")).get("weak", ())),
        "demoted": bool(index.get("track_features")),
        **{key: about.get(key) for key in ("summary", "description", "license")},
        **{key: specs(index.get(key, ())) for key in ("depends", "constrains")},
        **{key: index[key] for key in ("subdir", "build_number")},
    }


def wheel_essence(wheel):
    """Its name, and each file's bytes and execute bit. Packers list RECORD in their own order."""
    with zipfile.ZipFile(wheel) as archive:
        executable = {
            info.filename for info in archive.infolist() if info.external_attr >> 16 & 0o100
        }
    files = {}
    for name, data in contents(wheel).items():
        is_record = name.endswith(".dist-info/RECORD")
        files[name] = (sorted(data.splitlines()) if is_record else data, name in executable)
    return Path(wheel).name, files


def assert_plain(folder):
    """It holds no engine, and each of its scripts is short."""
    assert not [*Path(folder).rglob("engine.zip"), *Path(folder).rglob("plan.json")]
    assert {path.name for path in Path(folder).rglob("*.py")} <= {"load_test.py", "recipe_tests.py"}
    for script in (*Path(folder).rglob("*.sh"), *Path(folder).rglob("*.bat")):
        assert len(script.read_text().splitlines()) < 60
