"""Which packages in the output folder need not be built again."""

from dataclasses import dataclass
from pathlib import Path

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.building.output import built_packages, require_supplied, reusable_packages
from generator.building.plans import plan_for
from generator.building.unchanged import Stamps
from generator.model.plan import Format
from generator.pack.levels import Levels
from generator.packages.package import open_package
from generator.recipe.target import Target
from generator.templating.templates import Templates


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    templates: Templates
    levels: Levels

    def unchanged(self, target: Target, package_format: Format, stamps: Stamps) -> list[Path]:
        """The target's packages, if a build would write the same bytes."""
        there = built_packages(target, package_format, self.path)
        paths = [package.path for package in there]
        if not (there and stamps.vouch_for(paths) and self._made_alike(target, package_format)):
            return []
        for package in there:
            require_supplied(target, package.record, package_format, self.path)
        _say_used(paths)
        return paths

    def supplies(self, target: Target, package_format: Format) -> bool:
        """Whether a needed recipe's packages will do. Another machine may have made them."""
        paths = self._made_alike(target, package_format)
        stamps = Stamps(target, self.levels)
        if not (stamps.vouch_for(paths) or (not stamps.folders and all(map(_is_whole, paths)))):
            return False
        _say_used(paths)
        return bool(paths)

    def _made_alike(self, target: Target, package_format: Format) -> list[Path]:
        plan = plan_for(target, package_format, self.templates)
        return reusable_packages(target, plan, self.path)


def _is_whole(path: Path) -> bool:
    # Few builds need this, and it is slow to import.
    from generator.verify.integrity import check_archive

    try:
        with Scratch() as scratch:
            return not check_archive(open_package(path, scratch))
    except SdkpackError:
        return False


def _say_used(paths: list[Path]) -> None:
    for path in paths:
        log.info("Using %s, which is up to date", path)
