"""Drafts, builds and installs an SDK as its users would, and runs jobs on the result."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from generator import api
from tests.support.commands import run
from tests.support.sdks import write
from tests.support.tools import conda_install, conda_tool, pip_install, site_packages

FORMATS = ("wheel", "conda")
BARE_PATH = {"PATH": os.defpath}


@dataclass(frozen=True)
class Installed:
    """An SDK at its place: as the vendor shipped it, or from a package."""

    tree: Path
    bin: Path  # Where its programs are run from.
    prefix: Path  # For CMake and pkg-config.
    python: Path | None = None

    def run(self, program, *arguments, **options):
        """What one of its programs prints, in an empty environment."""
        return run(self.bin / program, *arguments, **{"env": {}} | options).stdout

    def activated(self, *command):
        """What a command prints after conda's activation scripts, if there are any."""
        script = (
            'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -f "$f" ] || . "$f"; done'
        )
        env = {"CONDA_PREFIX": str(self.prefix)}
        return run("/bin/sh", "-c", script + '; exec "$@"', "sh", *command, env=env).stdout

    def pkg_config(self, *arguments):
        env = BARE_PATH | {"PKG_CONFIG_LIBDIR": str(self.prefix / "lib/pkgconfig")}
        return run("pkg-config", *arguments, env=env).stdout.split()

    def cmake_app(self, commands, code, suffix=".c"):
        """Build an unchanged CMake project that has one source file, and return its program."""
        project = Path("project")
        shutil.rmtree(project, ignore_errors=True)
        language = "C" if suffix == ".c" else "C CXX"
        start = f"cmake_minimum_required(VERSION 3.18)\nproject(app {language})\n"
        write(project / "CMakeLists.txt", f"{start}add_executable(app main{suffix})\n{commands}\n")
        write(project / f"main{suffix}", code)
        configure = ["-S", project, "-B", project / "out", f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        run("cmake", *configure, env=BARE_PATH)
        run("cmake", "--build", project / "out", env=BARE_PATH)
        return (project / "out/app").absolute()


def draft(source="sdk", name="acme", more=""):
    """Run `init`, and add `more` to the recipe."""
    path = api.init(source, name=name, version="1.0", license="MIT", out=name).path
    path.write_text(path.read_text() + more)
    return path


def answer(recipe, key, text):
    """Put `text` in place of the question that `init` left under a key, which may be a pattern."""
    question = rf'(\[(needs|baked)\."?{key}"?\]\n)undecided = .*'
    answered, count = re.subn(question, lambda table: table[1] + text, recipe.read_text())
    assert count, recipe.read_text()
    recipe.write_text(answered)


def install(package, name="acme", *, solve=False):
    """Install a package into a new environment. Its requirements come too only with `solve`."""
    if package.suffix == ".whl":
        python = pip_install(f"venv-{name}", "--no-compile", package)
        module = name.replace("-", "_")
        prefix = Path(run(python, "-m", module, "--cmake-prefix").stdout.strip())
        return Installed(site_packages(python) / module, python.parent, prefix, python)
    prefix = Path(f"conda-{name}").absolute()
    if solve:
        conda_install(prefix, [package], f"{name}=1.0")
    else:
        command = [conda_tool("micromamba"), "create", "-y", "--no-rc", "--offline", "-p", prefix]
        run(*command, package.absolute(), env=BARE_PATH | {"MAMBA_ROOT_PREFIX": f"{prefix}-root"})
    own_folder = prefix / "opt" / name
    return Installed(own_folder if own_folder.exists() else prefix, prefix / "bin", prefix)


def packaged(package_format, name="acme", **options):
    """Build a recipe, remove the vendor's tree, and install the package, which must verify."""
    [package] = api.build(Path(name, "recipe.toml"), formats=package_format)
    shutil.rmtree("sdk", ignore_errors=True)
    [report] = api.verify(package, static=True)
    assert not [check for check in report.checks if check.status == "failed"]
    return install(package, name, **options)
