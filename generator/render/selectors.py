"""Says which cells of a conda recipe a value is for, in words that both recipe formats read."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from generator.recipe.target import Target

_VARIANT_KEY = "sdk_variant"
_KEYS = {_VARIANT_KEY: attrgetter("variant"), "target_platform": attrgetter("platform.name")}
Values = dict[str, Iterable[object]]


@dataclass(frozen=True)
class Field:
    """The values of one key, each with its condition. An empty condition always holds."""

    choices: tuple[tuple[object, str], ...]
    when: str  # Some value applies.


def fields(targets: Sequence[Target], values_of: Callable[[Target], Values]) -> dict[str, Field]:
    """Merge the cells' values, key by key."""
    table = {target: values_of(target) for target in targets}
    return {
        key: _field({target: row[key] for target, row in table.items()})
        for key in table[targets[0]]
    }


def exactly(targets: Collection[Target]) -> str:
    """The condition that holds for these cells, and for no other variant or platform."""
    platforms: dict[str, list[str]] = {}
    for target in targets:
        platforms.setdefault(target.variant, []).append(target.platform.name)
    variants: dict[str, list[str]] = {}
    for variant in sorted(platforms):
        variants.setdefault(_one_of("target_platform", platforms[variant]), []).append(variant)
    clauses = (f"{_one_of(_VARIANT_KEY, names)} and {where}" for where, names in variants.items())
    return " or ".join(clauses)


def _field(values: Mapping[Target, Iterable[object]]) -> Field:
    holders: dict[object, set[Target]] = {}
    for target, held in values.items():
        for value in held:
            holders.setdefault(value, set()).add(target)
    counts = {key: Counter(map(of, values)) for key, of in _KEYS.items()}
    choices = tuple((value, _when(cells, counts)) for value, cells in holders.items())
    return Field(choices, _when(set().union(*holders.values()), counts))


def _when(chosen: set[Target], counts: Mapping[str, Counter[str]]) -> str:
    """A short condition that tells the chosen cells from the others.

    `counts` says for each key how many of all the cells have each of its values.
    """
    if not chosen or len(chosen) == counts["target_platform"].total():
        return ""
    for key, of in _KEYS.items():
        if all(count == counts[key][name] for name, count in Counter(map(of, chosen)).items()):
            return _one_of(key, map(of, chosen))
    return exactly(chosen)


def _one_of(key: str, names: Iterable[str]) -> str:
    quoted = [json.dumps(name) for name in sorted(set(names))]
    return f"{key} in ({', '.join(quoted)})" if len(quoted) > 1 else f"{key} == {quoted[0]}"
