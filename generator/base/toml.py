"""Reads a TOML file that a person may have saved."""

import tomllib
from pathlib import Path
from typing import Any

from generator.base.errors import UsageError


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables. A byte-order mark, which some editors add, is skipped."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: this is not valid TOML: {error}. Correct it there.") from error
