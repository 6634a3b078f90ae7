"""Makes stdout and stderr safe to write any text to."""

import codecs
import io
import os
import sys

_HANDLER = "sdkpack"
_IN_ASCII = {"─": "-", "│": "|", "├": "|", "└": "`", "→": "->"}


def prepare_streams() -> None:
    """A character that the terminal's encoding lacks, or a closed stream, must not stop a job."""
    codecs.register_error(_HANDLER, _substitute)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", errors=_HANDLER))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def _substitute(error: UnicodeError) -> tuple[str | bytes, int]:
    """What to write in place of one character, and the position to go on from."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    if "\udc80" <= character <= "\udcff":
        # It stands for a byte of a file name. A script that reads the name needs that byte.
        return character.encode("ascii", "surrogateescape"), error.start + 1
    escaped = character.encode("ascii", "backslashreplace").decode()
    return _IN_ASCII.get(character, escaped), error.start + 1
