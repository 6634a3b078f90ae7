"""A conda recipe for one cell or for many, in either format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generator.archives.tree import Member, Tree
from generator.model.plan import Format, Source
from generator.probes import load_test
from generator.recipe.target import Target
from generator.render.engine import engine_zip
from generator.render.payload import rendered_sources, target_data
from generator.render.selectors import Values, exactly, fields
from generator.templating.templates import Templates

RecipeFormat = Literal["v0", "v1"]
RECIPE_FILES = {"v0": "meta.yaml", "v1": "recipe.yaml"}

# The glibc versions that conda-forge has a sysroot for.
_SYSROOTS = ("2.17", "2.28", "2.34", "2.39")
_ENGINE_NEEDS = ("python >=3.11", "msgspec >=0.19", "python-isal >=1.7", "zstandard >=0.23")
_FORMAT_NEEDS = {"ELF": ("patchelf >=0.19.2,<0.20",), "PE": ("pefile >=2024.8.26",)}


@dataclass(frozen=True)
class Placement:
    """How a builder gets one source."""

    name: str
    urls: tuple[str, ...] = ()
    sha256: str = ""
    path: str = ""
    is_file: bool = True
    fetched: bool = False  # By fetch.sh.


class CondaRecipe:
    """Only a feedstock has `addresses`: the URL of each PyPI or conda source, by its checksum."""

    def __init__(
        self,
        targets: Sequence[Target],
        recipe_format: RecipeFormat,
        addresses: Mapping[str, str] | None = None,
        maintainers: Sequence[str] = (),
    ) -> None:
        self.targets = targets
        self.format = recipe_format
        self.is_feedstock = addresses is not None
        listed = (handle for target in targets for handle in target.package.maintainers)
        self.maintainers = list(dict.fromkeys((*listed, *maintainers)))
        self._addresses = addresses or {}
        self._makers: dict[str, list[Target]] = {}  # The cells that make each package.
        for target in targets:
            for name in filter(None, (target.package.name, target.dev_package)):
                self._makers.setdefault(name, []).append(target)
        self.is_split = len(self._makers) > 1

    def files(self, templates: Templates) -> Tree:
        """All but the cells' own data."""
        v0, document = self.format == "v0", RECIPE_FILES[self.format]
        # conda-build would run a build.sh once more than there are outputs.
        renamed = v0 and self.is_split
        names = {document: document, "build.sh": "install.sh" if renamed else "build.sh"}
        if any(target.platform.os == "win" for target in self.targets):
            names["bld.bat"] = "install.bat" if renamed else "bld.bat" if v0 else "build.bat"
        context = {
            "recipe": self,
            "package": self.targets[0].package,
            "common": fields(self.targets, self._common),
            "skip": self._skip(self.targets),
            "outputs": [self._output(name, cells) for name, cells in self._makers.items()],
        }
        carried = {
            "engine.zip": engine_zip(),
            "load_test.py": Member.of(Path(load_test.__file__)),
        }
        return carried | {
            name: templates.file(f"conda/{template}", **context) for template, name in names.items()
        }

    def cell_files(self, target: Target, templates: Templates) -> Tree:
        """What the engine reads, and the settings that choose this cell on any machine."""
        context = {"recipe": self, "target": target, "stdlib": self.stdlib(target)}
        name = "conda_build_config.yaml"
        return {
            name: templates.file(f"conda/{name}", **context),
            **target_data(target, Format.CONDA),
        }

    def stdlib(self, target: Target) -> tuple[str, str] | None:
        """The package and version that state the OS floor. conda-forge has one for a platform."""
        floors = {self._own_stdlib(t) for t in self.targets if t.platform is target.platform}
        return floors.pop() if len(floors) == 1 else None

    def _own_stdlib(self, target: Target) -> tuple[str, str] | None:
        floors = target.conda_floors
        if str(floors.glibc) in _SYSROOTS and target.platform.conda_runtimes:
            return "sysroot", str(floors.glibc)
        if floors.macos and self.is_feedstock:
            return "macosx_deployment_target", str(floors.macos)
        return None

    def _output(self, name: str, targets: Sequence[Target]) -> dict[str, object]:
        return {
            **fields(targets, lambda target: self._common(target) | self._package(target, name)),
            "name": name,
            "skip": self._skip(targets),
        }

    def _skip(self, targets: Sequence[Target]) -> str:
        return f"not ({exactly(targets)})" if self.is_feedstock else ""

    def _common(self, target: Target) -> Values:
        package, sources = target.package, rendered_sources(target, Format.CONDA)
        licensed = target.license_files or any(
            rule.role == "license" and not rule.optional for rule in target.settings.files
        )
        texts = (package.homepage, target.summary, package.description, *self.maintainers)
        # conda-build's test runs Jinja and selectors again, over a copy that has no escapes.
        active = self.format == "v0" and bool(re.search(r"[{\[]", "".join(texts)))
        return {
            "version": [package.version],
            "number": [target.build_number],
            "string": [target.build_string],
            "sources": map(self._placement, sources),
            "include_recipe": [False] * (active or any(map(has_private_location, sources))),
            "home": _stated(package.homepage),
            "license": [package.license],
            "license_file": ["package-licenses/"] * bool(licensed),
            "summary": [target.summary],
            "description": _stated(package.description),
        }

    def _package(self, target: Target, name: str) -> Values:
        dev = name == target.dev_package
        stdlib = not dev and self.stdlib(target) is not None
        depends = target.dev_depends if dev else target.conda_depends
        # conda-build can lose a foreign sysroot's export, so glibc is always stated. macOS is
        # left to the export, as conda-forge's linter demands.
        implied = target.os_requirement if stdlib and target.platform.os == "osx" else None
        features = [] if dev else _stated(target.track_feature)
        return {
            "track_features": features,
            "demotion": [1] * len(features),
            "run_exports": [self._spelled(target.run_export)] * (dev or not target.dev_package),
            "outside": [] if dev else [f"*/{p.library}" for p in target.providers(Format.CONDA)],
            "stdlib": [True] * stdlib,
            "build": (*_ENGINE_NEEDS, *_FORMAT_NEEDS.get(target.platform.binary_format, ())),
            "run": [self._spelled(spec) for spec in depends if spec != implied],
            "constrains": [] if dev else target.conda_constrains,
            # With a bare `python`, conda-forge would repeat each build for each of its Pythons.
            "test_requires": ["python >=3.9"] * target.platform.conda_runtimes,
            "test_commands": [target.test_command(name)],
        }

    def _spelled(self, spec: str) -> str:
        """rattler-build wants an operator even before an exact version."""
        return re.sub(r"^(\S+) (?=\d[\w.]* )", r"\1 ==", spec) if self.format == "v1" else spec

    def _placement(self, source: Source) -> Placement:
        if source.kind == "path":
            is_file = Path(source.location).is_file()
            return Placement(source.name, path=source.location, is_file=is_file)
        if source.kind == "url":
            return Placement(source.name, (source.location, *source.mirrors), source.sha256)
        if self.is_feedstock:
            return Placement(source.name, (self._addresses[source.sha256],), source.sha256)
        return Placement(source.name, path=f"../sources/{source.name}", is_file=False, fetched=True)


def has_private_location(source: Source) -> bool:
    """A folder of this machine, or an address whose query may be a signature."""
    return source.kind == "path" or "?" in "".join((source.location, *source.mirrors))


def _stated(text: str) -> list[str]:
    return [text] if text else []
