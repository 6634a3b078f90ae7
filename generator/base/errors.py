"""Errors that a user can act on. They are shown without a traceback."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SdkpackError(Exception):
    """The job or a check failed."""

    exit_code = 1


class UsageError(SdkpackError):
    """The command line or the recipe is wrong."""

    exit_code = 2


@contextmanager
def reported() -> Iterator[None]:
    """For entry points: end the process with the error's message and its exit code."""
    try:
        yield
    except SdkpackError as error:
        sys.stderr.write(f"error: {error}\n")
        sys.exit(error.exit_code)
    except OSError as error:
        sys.exit(f"error: {explained(error)}")


def explained(error: SdkpackError | OSError) -> str:
    """The error's message, with a way out."""
    if isinstance(error, SdkpackError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    advice = "Check the path, its permissions and the free space there."
    return f"{place}{error.strerror or error}. {advice}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the first few."""
    import difflib

    known = sorted(set(choices))
    if near := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean {near[0]!r}?"
    if not known:
        return "There are none."
    return f"Choose from: {some(known, 12)}."


def some(items: Iterable[str], most: int = 3) -> str:
    """The first few items for a message, as in "a, b, c and 4 more"."""
    listed = list(items)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def counted(count: int, one: str, many: str = "") -> str:
    """As in "1 package" and "2 packages"."""
    return f"{count} {one if count == 1 else many or one + 's'}"
