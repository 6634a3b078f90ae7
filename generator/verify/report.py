"""A verdict: each check passed, failed, or was not run and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generator.analysis.checks.finding import Finding, Severity

Status = Literal["passed", "failed", "not run"]
LEFT_OUT = "--no-standard leaves it out."


@dataclass(frozen=True)
class Check:
    """The result of one check of one package."""

    name: str
    status: Status
    details: tuple[str, ...] = ()  # The failures, or why it was not run, or what it did.
    notes: tuple[str, ...] = ()  # Untidy, but harmless.

    @classmethod
    def of(cls, name: str, findings: Iterable[Finding], summary: str = "") -> "Check":
        """Judge a check by its findings. `summary` says what it did, if it passes.

        A check that could tell only part of the answer counts as not run.
        """
        texts: dict[Severity, list[str]] = {"failure": [], "unknown": [], "note": []}
        for finding in findings:
            texts[finding.severity].append(str(finding))
        notes = tuple(texts["note"])
        if texts["failure"]:
            return cls(name, "failed", tuple(texts["failure"]), notes)
        if texts["unknown"]:
            return cls(name, "not run", tuple(texts["unknown"]), notes)
        return cls(name, "passed", (summary,) if summary else (), notes)

    @classmethod
    def failed(cls, name: str, *failures: str) -> "Check":
        return cls(name, "failed", failures)

    @classmethod
    def not_run(cls, name: str, why: str) -> "Check":
        return cls(name, "not run", (why,))


@dataclass(frozen=True)
class Report:
    """All the checks of one package. It is `ok` if none failed, or under `strict` if all passed."""

    file: Path
    ok: bool
    checks: tuple[Check, ...]


class NotRun(Exception):
    """This machine cannot run a check. The message says why, and what to install."""
