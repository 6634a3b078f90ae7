"""What a check reports."""

from typing import Literal

from msgspec import Struct

# A defect; something untidy but harmless; or something that could not be told.
Severity = Literal["failure", "note", "unknown"]


class Finding(Struct, frozen=True):
    """Something about one file, or about the whole package if the path is empty."""

    path: str
    message: str
    severity: Severity = "failure"

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message
