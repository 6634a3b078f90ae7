"""The features of x86-64 CPUs that a package can require, under the names that Linux gives them."""

from collections.abc import Iterable
from typing import NamedTuple

# Where each CPUID register starts among the bits that glibc's <sys/platform/x86.h> numbers.
_LEAF_1_ECX, _LEAF_7_EBX, _EXTENDED_ECX = 64, 160, 320
LEVELS = (1, 2, 3, 4)


class CpuFeature(NamedTuple):
    bit: int
    level: int | None  # The first x86-64 level that has it.
    builds_on: str = ""  # The features that every CPU with this one has.


# Each comes after those that it builds on.
CPU_FEATURES = {
    "ssse3": CpuFeature(_LEAF_1_ECX + 9, 2),
    "sse4_1": CpuFeature(_LEAF_1_ECX + 19, 2, "ssse3"),
    "popcnt": CpuFeature(_LEAF_1_ECX + 23, 2),
    "sse4_2": CpuFeature(_LEAF_1_ECX + 20, 2, "sse4_1 popcnt"),
    "aes": CpuFeature(_LEAF_1_ECX + 25, None),
    "pclmulqdq": CpuFeature(_LEAF_1_ECX + 1, None),
    "rdrand": CpuFeature(_LEAF_1_ECX + 30, None),
    "adx": CpuFeature(_LEAF_7_EBX + 19, None),
    "avx": CpuFeature(_LEAF_1_ECX + 28, 3, "sse4_2"),
    "f16c": CpuFeature(_LEAF_1_ECX + 29, 3, "avx"),
    "fma": CpuFeature(_LEAF_1_ECX + 12, 3, "avx"),
    "abm": CpuFeature(_EXTENDED_ECX + 5, 3),
    "movbe": CpuFeature(_LEAF_1_ECX + 22, 3),
    "bmi1": CpuFeature(_LEAF_7_EBX + 3, 3),
    "bmi2": CpuFeature(_LEAF_7_EBX + 8, 3, "bmi1"),
    "avx2": CpuFeature(_LEAF_7_EBX + 5, 3, "avx"),
    "avx512f": CpuFeature(_LEAF_7_EBX + 16, 4, "avx2 bmi2 fma f16c abm movbe"),
    "avx512cd": CpuFeature(_LEAF_7_EBX + 28, 4, "avx512f"),
    "avx512dq": CpuFeature(_LEAF_7_EBX + 17, 4, "avx512f"),
    "avx512bw": CpuFeature(_LEAF_7_EBX + 30, 4, "avx512f"),
    "avx512vl": CpuFeature(_LEAF_7_EBX + 31, 4, "avx512f"),
}


def features_of_level(level: int) -> set[str]:
    return {name for name, one in CPU_FEATURES.items() if one.level and one.level <= level}


def with_implied(features: Iterable[str]) -> set[str]:
    """These features, and those that every CPU with them has."""
    found = set(features)
    for name, feature in reversed(CPU_FEATURES.items()):
        if name in found:
            found.update(feature.builds_on.split())
    return found


def level_implied_by(features: Iterable[str]) -> int:
    """The highest level that every CPU with these features reaches: 2 for AVX."""
    implied = with_implied(features)
    return max(level for level in LEVELS if features_of_level(level) <= implied)
