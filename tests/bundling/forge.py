"""A conda channel that is made at test time, and an SDK that needs its packages."""

import json
import shutil
import tarfile
from pathlib import Path

from generator.sources.cache import cache_dir
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, write
from tests.support.tools import channel_of

PLACEHOLDER = "/build/_h_env" + "_placehold" * 20
NEED = '[needs."libmid.so.1"]\nconda = "mid"\n'


def conda_package(name, version="1.0", depends=(), license="MIT", subdir="linux-64", baked=()):
    """Pack the folder `name`. The files in `baked` hold the placeholder."""
    folder = Path(name)
    write(folder / "info/licenses/LICENSE", f"The licence of {name}.")
    files = [path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()]
    paths = [{"_path": str(path), "path_type": "hardlink"} for path in files]
    for path in paths:
        if path["_path"] in baked:
            path |= {"prefix_placeholder": PLACEHOLDER, "file_mode": "binary"}
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": subdir}
    write(folder / "info/index.json", json.dumps(index | {"depends": depends, "license": license}))
    write(folder / "info/paths.json", json.dumps({"paths": paths, "paths_version": 1}))
    package = Path(f"{name}-{version}-0.tar.bz2")
    with tarfile.open(package, "w:bz2") as tar:
        for top in sorted(folder.iterdir()):
            tar.add(top, top.name)
    return package


class Forge:
    def add(self, name, *arguments, subdir="linux-64", **options):
        package = conda_package(name, *arguments, subdir=subdir, **options)
        channel_of([package], "conda-forge", subdir)
        shutil.rmtree(cache_dir() / "conda", ignore_errors=True)

    def add_mid_and_base(self):
        """libmid needs libbase, whose package it reaches through an empty one. Returns libmid."""
        base = library(
            "base/lib/libbase.so.2.1", "int base(void) { return 40; }", soname="libbase.so.2"
        )
        Path("base/lib/libbase.so.2").symlink_to(base.name)
        self.add("base", license="BSD-2-Clause OR GPL-2.0-only")
        self.add("all-base", depends=["base"])
        library("extra/lib/libextra.so.1")
        self.add("extra", license="GPL-3.0-only")
        library("mid/lib/libunused.so.1", "int unused;", "extra/lib/libextra.so.1")
        mid = library(
            "mid/lib/libmid.so.1", "int base(void); int mid(void) { return base() + 1; }", base
        )
        self.add("mid", depends=["all-base", "extra"], license="Zlib")
        return mid

    def close(self):
        shutil.rmtree("conda-forge")
        shutil.rmtree(cache_dir() / "conda", ignore_errors=True)


def sdk_needing(*needs, more=NEED, **options):
    """The recipe of a library that calls `mid`."""
    library("sdk/lib/libdemo.so", "int mid(void); int answer(void) { return mid() + 1; }", *needs)
    return recipe(rules(library="lib/*") + more, **options)


def library_stems(wheel):
    """Without `lib`, and without the hash that makes a name private."""
    names = [Path(path).name for path in contents(wheel) if Path(path).parent.name == "lib"]
    return {name.removeprefix("lib").replace("-", ".").partition(".")[0] for name in names}


def file_ending(package, ending):
    [text] = [data for path, data in contents(package).items() if path.endswith(ending)]
    return text.decode()
