"""Lets a recipe's other texts follow the version, where the new files show that they do."""

from collections.abc import Collection

from generator.drafting.settings import conda_requirements
from generator.drafting.versions import readings
from generator.recipe.matrix import Cell
from generator.recipe.placeholders import filled
from generator.recipe.resolve import placeholder_values
from generator.updating.editing import RecipeText, glob_places
from generator.updating.moving import Request
from generator.updating.release import OpenedCell


def with_globs(
    recipe: RecipeText, request: Request, old: OpenedCell | None, new: OpenedCell
) -> RecipeText:
    """A glob follows the version if it then names more files, and still all that it did."""
    name = str(new.target)
    cell = recipe.cells[name]
    values = placeholder_values(cell, "files")
    for glob in dict.fromkeys(holder[place] for holder, place in glob_places(cell.tables)):
        _, *others = readings(glob, request.old, request.new)
        if not others:
            continue
        best, named = glob, new.named_by(filled(glob, values))
        old_glob = filled(glob, values | request.old)
        for reading in others:
            new_glob = filled(reading, values)
            if new.named_by(new_glob) > named and is_successor(new_glob, old_glob, old):
                best, named = reading, new.named_by(new_glob)
        if best != glob:
            recipe = recipe.with_glob(name, glob, best)
    return recipe


def is_successor(new_glob: str, old_glob: str, old: OpenedCell | None) -> bool:
    """If the old release had both tls1.0 and tls1.2, then 1.0 was not its version there."""
    return old is None or old.named_by(new_glob) <= old.named_by(old_glob)


def with_variables(
    recipe: RecipeText, request: Request, cell: Cell, new: OpenedCell, along: Collection[str]
) -> RecipeText:
    """A variable of the old `cell` follows the version if more of its paths then exist."""
    name = str(cell)
    values = placeholder_values(recipe.cells[name], "env")
    for variable, text in cell.stated.env.items():
        if len(choices := readings(text, request.old, request.new)) > 1:
            best = max(choices, key=lambda reading: new.paths_found(filled(reading, values)))
            recipe = recipe.with_setting(name, ("env", variable), best, along)
    return recipe


def with_requirements(
    recipe: RecipeText, cell: Cell, old: OpenedCell, new: OpenedCell, along: Collection[str]
) -> RecipeText:
    """What a recipe has copied from a conda source's requirements follows the new source's."""
    name, was, now = str(cell), _requirements(old), _requirements(new)
    gained = {spec.partition(" ")[0]: spec for spec in now if spec not in was}
    successors = {spec: gained.get(spec.partition(" ")[0]) for spec in was if spec not in now}
    for library, need in cell.stated.needs.items():
        if need.conda in was:
            successor = successors.get(need.conda) or need.conda
            recipe = recipe.with_setting(name, ("needs", library, "conda"), successor, along)
    if not set(cell.stated.conda.depends).isdisjoint(was):
        depends = [spec for spec in cell.stated.conda.depends if spec not in successors]
        depends += [spec for spec in now if spec not in was and spec not in depends]
        recipe = recipe.with_setting(name, ("conda", "depends"), depends, along)
    return recipe


def _requirements(release: OpenedCell) -> list[str]:
    return [spec for opened in release.trees.values() for spec in conda_requirements(opened)]
