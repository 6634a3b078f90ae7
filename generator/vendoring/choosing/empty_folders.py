"""Keeps a tree's empty folders. No installer makes a folder unless it has a file to put there.

A path may go through one, as GCC's `usr/lib/../lib64` does. Such a path is put together as the
program runs, so no file shows which folders it takes.
"""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from generator.archives.inputs import Input
from generator.archives.tree import paths_under
from generator.model.plan import Plan
from generator.model.steps import Write
from generator.vendoring.choosing.arranging import ArrangedTree
from generator.vendoring.choosing.exclusion import left_out
from generator.vendoring.folders import joined


def keeping_steps(plan: Plan, tree: ArrangedTree, inputs: Iterable[Input]) -> Iterator[Write]:
    """An empty file for each empty folder that no rule skips or moves. `inputs` are merged."""
    for opened in inputs:
        if not opened.keeps_tree:
            continue
        keepers = sorted(f"{folder}/.keep" for folder in _empty_folders(opened))
        unwanted: set[str] = set()
        for rule in plan.files:
            if rule.source == opened.source.name and (rule.role == "skip" or rule.to):
                unwanted |= left_out(rule.match, keepers, opened, any_depth=False)
        for keeper in keepers:
            path = joined(plan.tree_folder, keeper)
            is_blocked = any(str(one) in tree.files for one in PurePosixPath(path).parents)
            if keeper not in unwanted and not is_blocked:
                yield Write(path, b"", reason="keeps its folder, which is empty")


def _empty_folders(opened: Input) -> Iterator[str]:
    """Not those among headers, where CMake's `install` leaves one for each folder of sources."""
    everything = sorted({*opened.tree, *opened.folders})
    for folder in opened.folders:
        names = folder.split("/")
        is_litter = "include" in names or ".git" in names
        if not (is_litter or folder in opened.tree or paths_under(everything, folder)):
            yield folder
