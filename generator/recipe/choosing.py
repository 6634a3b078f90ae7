"""Chooses cells by --variant and --platform, and explains a choice that fits none."""

from collections.abc import Mapping, Sequence

from generator.base.errors import UsageError, did_you_mean, some
from generator.base.globs import fits
from generator.model.platforms import PLATFORMS
from generator.recipe.matrix import Cell, refusal
from generator.recipe.platform_names import platform_hint
from generator.recipe.reader import Recipe

Matrix = Mapping[Recipe, Sequence[Cell]]


def choose_cells(
    matrix: Matrix, variants: Sequence[str], platforms: Sequence[str], *, from_each: bool
) -> list[Cell]:
    """The cells that the globs fit. Each glob must fit one, and with `from_each` each recipe."""
    chosen: list[Cell] = []
    for recipe, cells in matrix.items():
        fitting = [cell for cell in cells if _fits_any(cell.variant, variants)]
        fitting = [cell for cell in fitting if _fits_any(cell.platform, platforms)]
        if from_each and not fitting:
            raise _nothing_fits({recipe: cells}, variants, platforms)
        chosen += fitting
    for glob in variants:
        if not any(fits(cell.variant, glob) for cell in chosen):
            raise _nothing_fits(matrix, [glob], platforms)
    for glob in platforms:
        if not any(fits(cell.platform, glob) for cell in chosen):
            raise _nothing_fits(matrix, variants, [glob])
    return chosen


def _nothing_fits(matrix: Matrix, variants: Sequence[str], platforms: Sequence[str]) -> UsageError:
    """The most telling reason why no cell fits."""
    if not any(_fits_any(name, platforms) for name in PLATFORMS):
        hint = platform_hint(platforms[0])
        return UsageError(f"unknown platform {platforms[0]}. {hint}")
    cells = [cell for recipe in matrix for cell in matrix[recipe]]
    subject = "any recipe"
    if len(matrix) == 1:
        [recipe] = matrix
        subject = recipe.name
        if reason := _stated_reason(recipe, cells, variants, platforms):
            asked = " on ".join(some(globs) for globs in (variants, platforms) if globs)
            return UsageError(f"{subject} does not support {asked}: {reason}")
    offered = sorted({cell.platform for cell in cells if _fits_any(cell.variant, variants)})
    if variants and not offered:
        hint = did_you_mean(variants[0], (cell.variant for cell in cells))
        return UsageError(f"unknown variant {some(variants)} of {subject}. {hint}")
    return UsageError(
        f"there is no {some(variants) or 'variant'} of {subject} for {some(platforms)}. "
        f"Give --platform, from: {some(offered, 12)}."
    )


def _stated_reason(
    recipe: Recipe, cells: Sequence[Cell], variants: Sequence[str], platforms: Sequence[str]
) -> str:
    """What the recipe's [[unsupported]] says of the cells that were asked for."""
    known_variants = sorted({cell.variant for cell in cells if _fits_any(cell.variant, variants)})
    if platforms:
        asked_platforms = [name for name in PLATFORMS if _fits_any(name, platforms)]
    else:
        asked_platforms = sorted({cell.platform for cell in cells})
    for variant in known_variants or variants:
        for platform in asked_platforms:
            if reason := refusal(recipe, variant, platform):
                return reason
    return ""


def _fits_any(name: str, globs: Sequence[str]) -> bool:
    """No globs at all stand for everything."""
    return not globs or any(fits(name, glob) for glob in globs)
