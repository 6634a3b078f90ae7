"""Does what steps say, in memory and in scratch files. It decides nothing."""

from collections.abc import Iterable, Mapping
from functools import cache

from generator.archives.inputs import Input
from generator.archives.tree import Member, Scratch, Tree, paths_under
from generator.base.workers import in_parallel
from generator.binaries import apply_changes
from generator.model.platforms import Platform
from generator.model.steps import Changes, CopyFile, CopyFolder, Edit, Link, MarkPrefix, Step, Write
from generator.vendoring.folders import joined


class StepRunner:
    """Carries out the steps of one SDK's packages. An edit that two of them share is made once."""

    def __init__(self, inputs: Mapping[str, Input], scratch: Scratch) -> None:
        self._inputs = inputs
        self._listing = cache(lambda name: sorted(inputs[name].archive.files))
        self._scratch = scratch
        self._edited: dict[tuple[Member, Changes], Member] = {}

    def run(self, steps: Iterable[Step], platform: Platform) -> Tree:
        """The files that the steps make."""
        files: Tree = {}
        copies: dict[str, CopyFile] = {}
        edits: list[Edit] = []
        for step in steps:
            match step:
                case CopyFolder():
                    files |= self._folder(step)
                case CopyFile():
                    copies[step.destination] = step
                    files[step.destination] = self._original(step).with_mode(
                        executable=step.executable
                    )
                case Link():
                    files[step.destination] = Member.link_to(step.target)
                case Write():
                    files[step.destination] = Member.of(step.content, executable=step.executable)
                case Edit():
                    edits.append(step)
                case MarkPrefix():
                    pass  # It changes the list of files, and not the file.
        # Edits are the slow steps, and none depends on another, so the largest start first.
        edits.sort(key=lambda edit: files[edit.destination].size, reverse=True)
        edited = in_parallel(
            lambda edit: self._edit(copies[edit.destination], edit, platform), edits
        )
        for edit, member in zip(edits, edited, strict=True):
            files[edit.destination] = member
        return files

    def _original(self, copy: CopyFile) -> Member:
        return self._inputs[copy.source].archive.files[copy.path]

    def _folder(self, copy: CopyFolder) -> Tree:
        source = self._inputs[copy.source].archive.files
        files = {}
        without = set(copy.without)
        for path in paths_under(self._listing(copy.source), copy.path):
            inner = path.removeprefix(copy.path + "/")
            if inner not in without:
                destination = joined(copy.destination, inner)
                files[destination] = source[path].with_mode(executable=False)
        return files

    def _edit(self, copy: CopyFile, edit: Edit, platform: Platform) -> Member:
        original = self._original(copy)
        if (original, edit.changes) not in self._edited:
            self._edited[original, edit.changes] = apply_changes(
                copy.path, original, edit.changes, platform, self._scratch
            )
        return self._edited[original, edit.changes]
