"""Leaves out of a conda package the files that conda's builders would drop anyway."""

import re

from generator.base.errors import some
from generator.base.progress import log
from generator.model.plan import Format, Plan
from generator.vendoring.choosing.picks import Pick

# libtool's files name the vendor's machine, and the rest belong to tools that made the SDK.
DROPPED_BY_BUILDERS = re.compile(r"\.(la|pyo)$|(^|/)(\.git(/|$)|\.gitignore$|share/info/dir$)")


def as_builders_keep(picks: list[Pick], plan: Plan) -> list[Pick]:
    """So that every route gives one package."""
    if plan.format != Format.CONDA:
        return picks
    if dropped := [pick.path for pick in picks if DROPPED_BY_BUILDERS.search(pick.path)]:
        log.info("Like conda's builders, leaving out %s", some(dropped))
    return [pick for pick in picks if not DROPPED_BY_BUILDERS.search(pick.path)]
