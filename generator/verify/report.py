"""A verdict: each check passed, failed, or was not run and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generator.analysis.checks import Finding

Status = Literal["passed", "failed", "not run"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    details: tuple[str, ...] = ()  # The failures, or why it was not run, or what it did.
    notes: tuple[str, ...] = ()  # Untidy, but harmless.

    @classmethod
    def of(cls, name: str, findings: Iterable[Finding], did: str = "") -> "Check":
        """A check that could tell only part of the answer counts as not run."""
        texts: dict[str, list[str]] = {"failure": [], "unknown": [], "note": []}
        for finding in findings:
            texts[finding.severity].append(str(finding))
        notes = tuple(texts["note"])
        if texts["failure"]:
            return cls(name, "failed", tuple(texts["failure"]), notes)
        if texts["unknown"]:
            return cls(name, "not run", tuple(texts["unknown"]), notes)
        return cls(name, "passed", (did,) if did else (), notes)

    @classmethod
    def not_run(cls, name: str, why: str) -> "Check":
        return cls(name, "not run", (why,))


@dataclass(frozen=True)
class Report:
    file: Path
    ok: bool
    checks: tuple[Check, ...]


class NotRun(Exception):
    """This machine cannot run a check. The message says why, and what to install."""
