"""One cell at one version, with its sources open: what its recipe's texts name there."""

import re
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from generator.archives.inputs import Input
from generator.archives.merging import merged_inputs
from generator.archives.tree import paths_under
from generator.base.errors import SdkpackError
from generator.model.plan import FileRule, Format, Plan
from generator.recipe.target import Target
from generator.vendoring.choosing.arranging import arrange
from generator.vendoring.choosing.exclusion import left_out
from generator.vendoring.choosing.selection import select, stale_rules
from generator.vendoring.folders import ROOT, variables
from generator.vendoring.placing.files import lay_out

SourceFile = tuple[str, str]  # A source's name, and a path in it.
# A value may list several paths, and a space may part two or be in one.
_PATHS_IN_VALUE = [re.compile(re.escape(ROOT) + rest) for rest in (r"/([^:;]+)", r"/([^:;\s]+)")]


class OpenedCell(Struct, frozen=True, dict=True):
    target: Target
    inputs: dict[str, Input]

    @cached_property
    def trees(self) -> dict[str, Input]:
        """The sources that rules can name."""
        return merged_inputs(self.inputs)

    def named_by(self, glob: str, source: str = "", *, any_depth: bool = True) -> set[SourceFile]:
        """In one source, or else in all."""
        found: set[SourceFile] = set()
        for name, opened in self.trees.items():
            if source in ("", name):
                paths = left_out(glob, opened.paths, opened, any_depth=any_depth)
                found.update((name, path) for path in paths)
        return found

    def matched_by(self, rule: FileRule) -> set[SourceFile]:
        return self.named_by(rule.match, rule.source, any_depth=False)

    def with_rule(self, *, skip: bool) -> set[SourceFile]:
        """The files that `skip` rules name, or else those that the other rules name."""
        found: set[SourceFile] = set()
        for rule in self.target.settings.files:
            if (rule.role == "skip") == skip:
                found |= self.matched_by(rule)
        return found

    def working_plan(self, package_format: Format) -> tuple[Plan, list[str]]:
        """Rules that no longer match are set aside, with a message each, so other faults show."""
        plan = self.target.plan(package_format)
        stale = stale_rules(plan, self.trees)
        rules = tuple(rule for rule in plan.files if rule not in stale)
        return replace(plan, files=rules), list(stale.values())

    def paths_found(self, value: str) -> int:
        """How many of the paths in a value of [env] lead to something in the packages."""
        if not re.search(r"\$\{\w+\}/", value):
            return 0
        count = 0
        for package_format, packaged in self._packaged.items():
            [text] = variables(replace(self.target.plan(package_format), env={"": value})).values()
            for path in {one for pattern in _PATHS_IN_VALUE for one in pattern.findall(text)}:
                count += path in packaged or bool(paths_under(packaged, path.rstrip("/")))
        return count

    @property
    def can_be_laid_out(self) -> bool:
        return len(self._packaged) == len(self.target.formats)

    @cached_property
    def _packaged(self) -> dict[Format, list[str]]:
        """Each format's paths. One whose files cannot be placed has none, and cannot be built."""
        packaged = {}
        for package_format in self.target.formats:
            plan, _ = self.working_plan(package_format)
            trees = merged_inputs({one.name: self.inputs[one.name] for one in plan.sources})
            try:
                picks = select(plan, trees).picks
                layout = lay_out(plan, arrange(plan, picks, ()))
            except SdkpackError:
                continue
            packaged[package_format] = sorted(layout.entries)
        return packaged
