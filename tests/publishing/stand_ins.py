"""Recipes and SDKs that the tests of this folder share."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path

from tests.support.commands import run, without_sdkpack
from tests.support.sdks import DEMO_RULES, recipe
from tests.support.tools import conda_tool

HOSTILE = (
    "\"a\" 'b' $HOME `id` {{ 1 + 1 }} ${{ 2 + 2 }} {% if x %} {# c #} #{{ d }} \\n \\ %PATH% "
    "<script>é 漢 😀: - & # [win]"
)
HOSTILE_LINES = f"{HOSTILE}\n\n  {HOSTILE}\nlast: [line]"
ABOUT = 'homepage = "https://vendor.example/sdk"\n'
HOSTILE_ABOUT = ABOUT + "".join(
    f"{key} = {json.dumps(text, ensure_ascii=False)}\n"
    for key, text in (("summary", HOSTILE), ("description", HOSTILE_LINES))
)


def variants(tables, **options):
    """The demo recipe, with more tables."""
    return recipe(DEMO_RULES + tables, **options)


def snapshot(folder):
    """Each visible file's bytes and the time that it was written."""
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def plain_wheel(folder, name, version, *headers, tag="py3-none-any", extra=None):
    """A wheel that someone else made."""
    stem = f"{name}-{version}"
    metadata = ("Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers)
    files = {
        f"{name}.py": "",
        f"{stem}.dist-info/METADATA": "\n".join(metadata) + "\n",
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files = {path: text.encode() for path, text in files.items()} | (extra or {})
    digests = {path: hashlib.sha256(data).digest() for path, data in files.items()}
    files[f"{stem}.dist-info/RECORD"] = "".join(
        f"{path},sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')},\n"
        for path, digest in digests.items()
    )
    path = Path(folder, f"{stem}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
    return path


def plain_conda(folder, name, version, subdir="noarch", **more_info):
    """An empty conda package, in the old format."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
    documents = {"index": index | {"subdir": subdir}, "paths": {"paths": [], "paths_version": 1}}
    path = Path(folder, f"{name}-{version}-0.tar.bz2")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:bz2") as tar:
        for stem, document in (documents | more_info).items():
            data, member = json.dumps(document).encode(), tarfile.TarInfo(f"info/{stem}.json")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def rattler_build(folder, out, flags=()):
    """Build and test a rendered recipe where sdkpack is not installed."""
    command = [conda_tool("rattler-build"), "build", "--recipe", folder, "--output-dir", out]
    done = run(*command, "-c", "conda-forge", "--log-style=plain", *flags, env=without_sdkpack())
    return sorted(Path(out).absolute().glob("*-*/*.conda")), done.stdout + done.stderr
