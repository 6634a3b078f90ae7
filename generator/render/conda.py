"""A conda recipe for one cell or for many, in either format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from generator.archives.tree import Tree
from generator.building.conda_info import test_scripts
from generator.model.plan import Format
from generator.model.platforms import OS, Platform
from generator.recipe.target import Target
from generator.render.conda_script import CondaCell
from generator.render.engine import engine_zip
from generator.render.selectors import Field, Values, exactly, fields
from generator.render.sources import RecipeFormat, may_hold_key
from generator.standalone.cell import LICENSE_FOLDER
from generator.templating.templates import Templates

RECIPE_FILES = {"v0": "meta.yaml", "v1": "recipe.yaml"}

_OLDEST_STDLIB = Version("2.17")  # conda-forge no longer builds with older sysroots.
_OLDEST_MACOS = Version("11.0")  # conda-forge's baseline, below which its linter objects.


@dataclass(frozen=True)
class Stdlib:
    """The package and version through which conda-forge states a system's floor."""

    package: str
    version: str


class CondaRecipe:
    """What the templates see as `recipe`."""

    def __init__(
        self,
        cells: Sequence[CondaCell],
        recipe_format: RecipeFormat,
        *,
        is_feedstock: bool = False,
        maintainers: Sequence[str] = (),
    ) -> None:
        self.cells = {cell.target: cell for cell in cells}
        self.targets = list(self.cells)
        self.format = recipe_format
        self.is_feedstock = is_feedstock
        listed = [handle for target in self.targets for handle in target.package.maintainers]
        self.maintainers = list(dict.fromkeys([*listed, *maintainers]))
        # The cells that make each package, each with its view of that package.
        self._makers: dict[str, dict[Target, Target]] = {}
        for target in self.targets:
            for own in target.packages(Format.CONDA):
                self._makers.setdefault(own.conda_name, {})[target] = own
        self._stdlibs: dict[Platform, set[Stdlib | None]] = {}
        for target in self.targets:
            self._stdlibs.setdefault(target.platform, set()).add(self._own_stdlib(target))
        self.is_split = len(self._makers) > 1
        self.is_private = any(target.package.private for target in self.targets)
        self.has_windows_cell = any(target.platform.os == OS.WINDOWS for target in self.targets)
        self.detects_prefix = any(cell.script.may_mark_prefix for cell in cells)
        self.runs_engine = not all(cell.script.is_plain for cell in cells)

    def files(self, templates: Templates) -> Tree:
        """The recipe, the scripts that the builder starts, and what all the cells share."""
        context = {
            "recipe": self,
            "package": self.targets[0].package,
            "common": fields(self.targets, self._common_values),
            "skip": self._skip(self.targets),
            "outputs": list(map(self._output, self._makers)),
        }
        files = {
            name: templates.file(f"conda/{template}", **context)
            for template, name in self._file_names().items()
        }
        for views in self._makers.values():
            for own in views.values():
                files |= test_scripts(own)
        if self.runs_engine:
            files["engine.zip"] = engine_zip()
        return files

    def cell_files(self, target: Target, templates: Templates) -> Tree:
        """What one cell's script reads, and the settings that choose the cell on any machine."""
        cell = self.cells[target]
        context = {"recipe": self, "cell": cell, "target": target, "stdlib": self.stdlib(target)}
        names = {"conda_build_config.yaml": "conda_build_config.yaml"}
        if len(self.cells) > 1:  # A lone cell's commands are in the recipe's own scripts.
            names["cell.sh"] = "build.sh"
            if target.platform.os == OS.WINDOWS:
                names["cell.bat"] = "bld.bat"
        return cell.files | {
            name: templates.file(f"conda/{template}", **context) for template, name in names.items()
        }

    def cell_folder(self, target: Target) -> str:
        """Where a cell's files are, from the recipe's folder."""
        return f"cells/{target.variant}/{target.platform.name}/" if self.is_feedstock else ""

    def stdlib(self, target: Target) -> Stdlib | None:
        """conda-forge has one for each platform, so all of that platform's cells must agree."""
        choices = self._stdlibs[target.platform]
        return next(iter(choices)) if len(choices) == 1 else None

    def _own_stdlib(self, target: Target) -> Stdlib | None:
        floors = target.conda_floors
        has_sysroot = str(floors.glibc) in target.platform.conda_sysroots
        if has_sysroot and floors.glibc and floors.glibc >= _OLDEST_STDLIB:
            return Stdlib("sysroot", str(floors.glibc))
        if floors.macos and self.is_feedstock:
            return Stdlib("macosx_deployment_target", str(max(floors.macos, _OLDEST_MACOS)))
        return None

    def _file_names(self) -> dict[str, str]:
        """The name of the file that each template makes."""
        if self.format == "v1":
            shell_script, batch_script = "build.sh", "build.bat"
        elif self.is_split:  # conda-build would run a build.sh once more than there are outputs.
            shell_script, batch_script = "install.sh", "install.bat"
        else:
            shell_script, batch_script = "build.sh", "bld.bat"
        document = RECIPE_FILES[self.format]
        names = {document: document, "build.sh": shell_script}
        if self.has_windows_cell:
            names["bld.bat"] = batch_script
        return names

    def _output(self, name: str) -> dict[str, Field | str]:
        views = self._makers[name]

        def values(target: Target) -> Values:
            tools: Values = {"build": [tool.for_conda for tool in self.cells[target].tools]}
            return self._common_values(target) | tools | self._package_values(views[target])

        return {**fields(list(views), values), "name": name, "skip": self._skip(list(views))}

    def _skip(self, targets: Sequence[Target]) -> str:
        return f"not ({exactly(targets)})" if self.is_feedstock else ""

    def _common_values(self, target: Target) -> Values:
        """What all of a cell's packages share. A key with an empty list is left out."""
        package, cell = target.package, self.cells[target]
        return {
            "version": [package.version],
            "number": [target.build_number],
            "build_prefix": [target.build_prefix],
            "sources": cell.sources,
            "include_recipe": [] if self._may_include_recipe(cell) else [False],
            "home": _stated(package.homepage),
            "license": [cell.script.license],
            "license_file": [LICENSE_FOLDER + "/"] if cell.has_licenses else [],
            "summary": [target.summary],
            "description": _stated(package.description),
            "private": [True] if package.private else [],
        }

    def _may_include_recipe(self, cell: CondaCell) -> bool:
        """Whether a copy of the recipe may go into the package, as builders like to put it."""
        if any(source.is_local for source in cell.sources):
            return False
        if any(map(may_hold_key, cell.script.sources)):
            return False
        # conda-build's test runs Jinja and selectors again, over a copy that has no escapes.
        package = cell.target.package
        texts = [package.homepage, cell.target.summary, package.description, *self.maintainers]
        texts += [url for source in cell.sources for url in source.urls]
        return self.format != "v0" or not re.search(r"[{\[]", "".join(texts))

    def _package_values(self, target: Target) -> Values:
        # Pins on its own cell's packages are left to the builder, so that they follow its number.
        siblings = [target.for_part(part) for part in target.required_parts(Format.CONDA)]
        unstated = {sibling.pin(Format.CONDA) for sibling in siblings}
        has_stdlib = target.holds_binaries and self.stdlib(target) is not None
        # conda-build can lose a foreign sysroot's export, so glibc is always stated. macOS is
        # left to the export, as conda-forge's linter demands.
        if has_stdlib and target.conda_floors.macos:
            unstated.add(target.os_requirement)
        outside = [f"*/{need.library}" for need in target.providers(Format.CONDA)]
        if target.part:  # Which of the other parts' libraries it links is not known here.
            outside = ["**"] if target.holds_binaries else []
        return {
            "test_requires": target.test_requires,
            "test_files": target.test_scripts,
            "test_commands": [target.test_command],
            "pinned_output": [sibling.conda_name for sibling in siblings],
            "run": [self._spelled(spec) for spec in target.conda_depends if spec not in unstated],
            "run_exports": [self._spelled(target.run_export)] if target.carries_run_export else [],
            "track_features": _stated(target.track_feature),
            "demotion": [1] if target.track_feature else [],
            "outside": outside,
            "stdlib": [True] if has_stdlib else [],
            "constrains": target.conda_constrains,
        }

    def _spelled(self, spec: str) -> str:
        """rattler-build wants an operator even before an exact version."""
        return re.sub(r"^(\S+) (?=\d[\w.]* )", r"\1 ==", spec) if self.format == "v1" else spec


def _stated(text: str) -> list[str]:
    return [text] if text else []
