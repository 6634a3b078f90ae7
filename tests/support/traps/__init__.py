"""Small packages that each have one defect, and sound twins of them.

`ci/compare-verifiers` tabulates the same fixtures.
"""

from tests.support.traps import linking, platforms, use
from tests.support.traps.linking import OPENS_PLUGIN
from tests.support.traps.trap import TRAPS, USES_ANSWER, Trap

__all__ = ["OPENS_PLUGIN", "TRAPS", "USES_ANSWER", "Trap", "linking", "platforms", "use"]
