"""Words the reports of `verify`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from generator.base.errors import counted
from generator.verify.report import Report, Status

_COLOURS: dict[Status, str] = {"passed": "green", "failed": "red", "not run": "yellow"}
_MOST_LINES = 12
_UNDER_DETAILS = " " * 24  # Past the columns of a check's status and name.


def report_lines(report: Report, *, show_all: bool) -> Iterator[str]:
    """A count of the checks, and then each that has something to say."""
    counts = Counter(check.status for check in report.checks)
    tally = ", ".join(f"{counts[status]} {status}" for status in _COLOURS if status in counts)
    yield f"{click.style(str(report.file), bold=True)}: {tally}"
    for check in report.checks:
        is_shown = show_all or check.status != "passed"
        if not (is_shown or check.notes):
            continue
        notes = [f"note: {note}" for note in check.notes]
        lines = "\n".join([*check.details, *notes] if is_shown else notes).splitlines()
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"...and {len(lines) - _MOST_LINES} more; --json has them all"]
        status = click.style(f"{check.status:8}", fg=_COLOURS[check.status])
        yield (f"  {status} {check.name:13}" + f"\n{_UNDER_DETAILS}".join(lines)).rstrip()


def summary_lines(reports: Sequence[Report]) -> Iterator[str]:
    """How many packages passed, and which checks each of the others did not."""
    failed = [report for report in reports if not report.ok]
    statuses = [check.status for report in reports for check in report.checks]
    line = f"{len(reports)} packages: {len(reports) - len(failed)} passed, {len(failed)} failed."
    if not_run := statuses.count("not run"):
        line += f" {counted(not_run, 'check')} not run."
    yield ""
    yield click.style(line, bold=True)
    for report in failed:
        names = [check.name for check in report.checks if check.status == "failed"]
        yield f"  {report.file}: {', '.join(names) or 'not every check ran'}"
