"""Shows the library's log on stderr: bars on a terminal, and plain lines anywhere else."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from generator.base.progress import log


@contextmanager
def showing_progress(*, quiet: bool) -> Iterator[None]:
    """Show the log while a command runs. With `quiet`, show only warnings."""
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if sys.stderr.isatty() and not quiet:
        from generator.cli.bars import Bars

        handler = Bars()
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()
