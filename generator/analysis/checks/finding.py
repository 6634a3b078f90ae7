"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

# A defect; something untidy but harmless; or something that could not be told.
Severity = Literal["failure", "note", "unknown"]


@dataclass(frozen=True)
class Finding:
    """Something about one file, or about the whole package if the path is empty."""

    path: str
    message: str
    severity: Severity = "failure"

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message
