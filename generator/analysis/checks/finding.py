from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A defect; an untidy but harmless "note"; or something that could not be told."""

    path: str
    message: str
    severity: Literal["failure", "note", "unknown"] = "failure"

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message
