"""Threads for work that releases the interpreter lock: inflating, hashing, compressing."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def _usable_cores() -> int:
    """A container may allow fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


CORES = _usable_cores()


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int = CORES) -> list[R]:
    """Results in order. The first failure cancels whatever has not started."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
