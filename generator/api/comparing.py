"""`diff`."""

from generator.api.arguments import PathLike, existing
from generator.archives.tree import Scratch
from generator.base.progress import task
from generator.base.workers import in_parallel
from generator.compare.difference import compare
from generator.compare.model import Difference
from generator.verify.opening import open_any


def diff(old: PathLike, new: PathLike) -> Difference:
    """What has changed from one archive, folder, library or package to another."""
    paths = existing(old), existing(new)
    with Scratch() as scratch, task(f"Comparing {paths[0].name} with {paths[1].name}"):
        before, after = in_parallel(lambda path: open_any(path, scratch), paths)
        return compare(before, after, str(old), str(new))
