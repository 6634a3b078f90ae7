"""`verify` fails each broken fixture for its cause, and passes its sound twin."""

import pytest

from tests.support.commands import statuses, verdict
from tests.support.traps import TRAPS

CASES = [
    pytest.param(trap, form, id=f"{trap.name}-{form}")
    for trap in TRAPS
    for form in ("wheel", "conda")
    if getattr(trap, form) is not None
]


def options(trap):
    return ["--static"] if trap.is_static else ["--no-standard", "--time-limit", trap.time_limit]


@pytest.mark.parametrize(("trap", "form"), CASES)
def test_the_broken_package_fails(trap, form):
    check = verdict(trap.package(".", form, broken=True), *options(trap), status=1)[trap.check]
    assert check["status"] == "failed"
    assert trap.cause in "\n".join(check["details"])


@pytest.mark.parametrize(("trap", "form"), CASES)
def test_the_sound_twin_passes(trap, form):
    checks = verdict(trap.package(".", form, broken=False), *options(trap))
    assert statuses(checks)[trap.check] == "passed"
