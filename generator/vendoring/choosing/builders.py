"""Leaves out of a conda package the files that conda's builders would drop anyway."""

from generator.base.errors import some
from generator.base.progress import log
from generator.model.plan import Format, Plan
from generator.vendoring.choosing.picks import Pick

# libtool's files name the vendor's machine, and the rest belong to tools that made the SDK.
_DROPPED_ENDINGS = (".la", ".pyo", "/.git", "/.gitignore", "/share/info/dir")


def as_builders_keep(picks: list[Pick], plan: Plan) -> list[Pick]:
    """So that every route gives one package."""
    if plan.format != Format.CONDA:
        return picks
    dropped = {pick.path for pick in picks if _is_dropped("/" + pick.path)}
    if dropped:
        log.info("Like conda's builders, leaving out %s", some(sorted(dropped)))
    return [pick for pick in picks if pick.path not in dropped]


def _is_dropped(path: str) -> bool:
    return path.endswith(_DROPPED_ENDINGS) or "/.git/" in path
