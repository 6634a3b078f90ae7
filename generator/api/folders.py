"""`yank` and `published`, which work on a published folder."""

from pathlib import Path

from generator.api.arguments import PathLike
from generator.base.errors import UsageError, some
from generator.base.progress import log
from generator.publish.builds import Wanted
from generator.publish.holdings import PublishedFile, holdings
from generator.publish.places import expand_home
from generator.publish.yanking import set_yanked


def yank(
    name: str,
    version: str,
    *,
    folder: PathLike,
    build: int | None = None,
    reason: str = "",
    undo: bool = False,
) -> list[Path]:
    """Have installers skip a version, or one build of it, or take it again. Returns its files."""
    if undo and reason:
        raise UsageError("--undo takes no --reason.")
    if "+" in version:
        raise UsageError(
            f"give the SDK's version, {version.partition('+')[0]}. To take only one of its "
            "builds, add --build and the number."
        )
    try:
        reason.encode()
    except UnicodeEncodeError:
        raise UsageError("the reason is not valid UTF-8. Write it in UTF-8 or ASCII.") from None
    one_line = None if undo else " ".join(reason.split())
    return set_yanked(_folder(folder), Wanted(name, version, build), one_line)


def published(folder: PathLike, *, check: bool = True) -> list[PublishedFile]:
    """The packages in a published folder. With `check`, each is held to its hash."""
    files = holdings(_folder(folder), check=check)
    if stranded := [file.path.name for file in files if file.condition == "stranded"]:
        log.warning(
            "These need a package that the folder lacks or has yanked. Unless users get that from "
            "another index, restore it, or yank them: %s",
            some(stranded),
        )
    return files


def _folder(argument: PathLike) -> Path:
    if "://" in str(argument):
        raise UsageError("this takes a published folder. For a server, use the server's own tools.")
    return expand_home(str(argument))
