"""Library code never prints: it logs, and whoever owns the terminal shows the tasks."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

log = logging.getLogger("sdkpack")


@dataclass(eq=False)
class Task:
    """A step that is under way. `total` and `done` count bytes."""

    description: str
    total: int | None = None
    done: int = 0
    on_finish: Callable[[], None] = lambda: None


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Task]:
    """Announce a step. The log record's `task` attribute follows its progress in bytes."""
    running = Task(description, total)
    log.info("%s", description, extra={"task": running})
    try:
        yield running
    finally:
        running.on_finish()
