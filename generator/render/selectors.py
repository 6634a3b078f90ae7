"""Says which cells of a conda recipe a value is for, in words that both recipe formats read."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from generator.recipe.target import Target

VARIANT_KEY = "sdk_variant"


@dataclass(frozen=True)
class Field:
    """The values of one key, each with its condition. An empty condition always holds."""

    choices: tuple[tuple[object, str], ...]
    when: str  # Some value applies.


class Selectors:
    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = targets

    def field(self, values: Mapping[Target, Iterable[object]]) -> Field:
        holders: dict[object, list[Target]] = {}
        for target, held in values.items():
            for value in held:
                holders.setdefault(value, []).append(target)
        choices = tuple((value, self.when(targets)) for value, targets in holders.items())
        return Field(choices, self.when({t for targets in holders.values() for t in targets}))

    def when(self, chosen: Collection[Target]) -> str:
        """A short condition that tells these cells from the recipe's others."""
        others = [target for target in self.targets if target not in chosen]
        if not others or not chosen:
            return ""
        for key, of in ((VARIANT_KEY, _variant), ("target_platform", _platform)):
            if not {*map(of, chosen)} & {*map(of, others)}:
                return _one_of(key, map(of, chosen))
        return exactly(chosen)


def exactly(targets: Collection[Target]) -> str:
    """The condition that holds for these cells, and for no other variant or platform."""
    variants: dict[str, list[str]] = {}
    for variant in sorted(set(map(_variant, targets))):
        platforms = (t.platform.name for t in targets if t.variant == variant)
        variants.setdefault(_one_of("target_platform", platforms), []).append(variant)
    clauses = (f"{_one_of(VARIANT_KEY, names)} and {where}" for where, names in variants.items())
    return " or ".join(clauses)


def _one_of(key: str, names: Iterable[str]) -> str:
    quoted = [json.dumps(name) for name in sorted(set(names))]
    return f"{key} in ({', '.join(quoted)})" if len(quoted) > 1 else f"{key} == {quoted[0]}"


def _variant(target: Target) -> str:
    return target.variant


def _platform(target: Target) -> str:
    return target.platform.name
