"""A small SDK with its recipe, and ways to make and read archives."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import zstandard

from tests.support.compilers import library

RECIPE = """\
platforms = ["{platform}"]

[package]
name = "{name}"
version = "{version}"
license = "MIT"
{package}

[sources.sdk]
{source}

{rest}
"""
DEMO_RULES = """
[test]
function = "demo_answer"
returns = 42

[[files]]
match = "lib/libdemo.so*"
role = "library"

[[files]]
match = "third_party/*.so*"
role = "bundled"

[[files]]
match = "include/**"
role = "header"

[[files]]
match = "LICENSE"
role = "license"
"""


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def demo_sdk(folder="sdk"):
    """libdemo and a helper. As shipped it cannot load: its rpath names the vendor's machine."""
    folder = Path(folder)
    helper = library(folder / "third_party/libhelper.so.2", "int helper(void) { return 40; }")
    library(
        folder / "lib/libdemo.so.1.2.0",
        "int helper(void); int demo_answer(void) { return helper() + 2; }",
        helper,
        soname="libdemo.so.1",
        flags=["-Wl,-rpath,/vendor/build/lib"],
    )
    (folder / "lib/libdemo.so.1").symlink_to("libdemo.so.1.2.0")
    (folder / "lib/libdemo.so").symlink_to("libdemo.so.1")
    write(folder / "include/demo/demo.h", "int demo_answer(void);\n")
    write(folder / "LICENSE", "The vendor's licence.\n")
    return folder


def recipe(
    rest=DEMO_RULES,
    *,
    name="demo",
    source='path = "../sdk"',
    package="",
    platform="linux-64",
    folder=None,
    version="1.2.0",
):
    """Write ./NAME/recipe.toml, and return its folder."""
    text = RECIPE.format(
        name=name, source=source, package=package, rest=rest, version=version, platform=platform
    )
    return write(Path(folder or name, "recipe.toml"), text).parent


def rules(**patterns):
    """One rule for each role named."""
    return "".join(
        f'[[files]]\nmatch = {json.dumps(match)}\nrole = "{role}"\n'
        for role, match in patterns.items()
    )


def tarball(path, folder, top="vendor-1.2.0", mode="w:gz"):
    with tarfile.open(path, mode) as tar:
        tar.add(folder, top)
    return Path(path)


def contents(package):
    """Each path's bytes, or a link's target as text. It uses none of sdkpack's own readers."""
    with zipfile.ZipFile(package) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    if Path(package).suffix != ".conda":
        return files
    found = {}
    for name, data in files.items():
        if name.endswith(".tar.zst"):
            stream = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data))
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                for info in tar:
                    if not info.isdir():
                        found[info.name] = info.linkname or tar.extractfile(info).read()
    return found


def payload(package):
    return {name: data for name, data in contents(package).items() if not name.startswith("info/")}


def index_json(package):
    return json.loads(contents(package)["info/index.json"])


def extract(package, folder):
    for name, data in contents(package).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(data) if isinstance(data, str) else path.write_bytes(data)
    return Path(folder).absolute()
