"""Says which files a library that is bundled from a conda package will look for in vain."""

import posixpath
import re
from collections.abc import Iterator

from generator.archives.placeholders import placeholders_of
from generator.archives.tree import paths_under
from generator.base.errors import some
from generator.base.globs import fits
from generator.base.progress import log
from generator.binaries import strings
from generator.model.plan import Plan
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.vendoring.choosing.picks import Pick

_FROM_OTHER_PACKAGES = re.compile(r"ssl/|share/.")  # Such as certificates, and keyboard layouts.


def warn_of_lost_files(plan: Plan, bundled: list[Pick]) -> None:
    """Whether the SDK ever has the library read them is not known, so this stops nothing."""
    lines = []
    for pick in bundled:
        if lost := [path for path in _sought_by(pick) if not _is_answered(path, plan)]:
            lines.append(f"  {posixpath.basename(pick.path)} looks for {some(lost)}")
    if lines:
        log.warning(
            "These bundled libraries will not find files that lay in their conda prefix:\n%s\n"
            "If the SDK needs those files, set the library's variable under [env], or give its "
            'need a `host`. If not, say why: [baked."PATH"] harmless = "the reason"',
            "\n".join(lines),
        )


def _sought_by(pick: Pick) -> Iterator[str]:
    """The paths, from the prefix, of settings and data that conda would have put there."""
    placeholder = placeholders_of(pick.opened).get(pick.chain[-1])
    if placeholder is None:
        return
    baked = "\n".join(strings.absolute_paths(pick.member))
    rests = re.findall(re.escape(placeholder.text) + r"/+([\w.+/-]+)", baked)
    for path in sorted(set(map(posixpath.normpath, rests))):
        held = [path] if path in pick.opened.tree else paths_under(pick.opened.paths, path)
        is_data = any(map(may_be_read_at_run_time, held)) and "/" in path
        if is_data or (_FROM_OTHER_PACKAGES.match(path) and may_be_read_at_run_time(f"{path}/")):
            yield path


def _is_answered(path: str, plan: Plan) -> bool:
    is_harmless = any(fits(path, f"{{{glob},{glob}/**}}") for glob in plan.harmless_paths)
    return is_harmless or any(value.endswith(f"/{path}") for value in plan.env.values())
