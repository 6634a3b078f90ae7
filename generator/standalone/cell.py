"""What a rendered recipe does with its copy of the engine."""

import os
from collections.abc import Mapping
from pathlib import Path

from generator.archives.inputs import open_input, require_checksum
from generator.archives.reader import read_tree
from generator.archives.tree import Scratch, save_tree
from generator.base.atomic import partial_file
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.model.plan import Plan, Source
from generator.sources.download import download, require_local
from generator.vendoring.stage import Staged, Stager

# No builder knows this suffix, so it leaves the unpacking to the engine.
ARCHIVE = "source.archive"


def read_plan(folder: Path) -> Plan:
    return Plan.from_json((folder / "plan.json").read_bytes())


def fetch(source: Source, sources: Path) -> Path:
    """The source's file or folder, downloaded into `sources` unless it is already there."""
    if source.kind == "path":
        return require_local(source)
    path = sources / source.name / ARCHIVE
    if not (path.exists() and file_sha256(path) == source.sha256):
        with partial_file(path.parent) as partial:
            download(source, partial)
            require_checksum(source, file_sha256(partial))
            partial.replace(path)
    return path


def stage(folder: Path, paths: Mapping[str, Path], scratch: Scratch) -> list[Staged]:
    plan = read_plan(folder)
    inputs = {s.name: open_input(s, paths[s.name], scratch) for s in plan.sources}
    licenses = read_tree(folder / "licenses", scratch) if (folder / "licenses").is_dir() else {}
    return Stager(inputs, licenses, scratch).stage(plan)


def install_into_prefix(folder: Path) -> None:
    """The build step under conda-build or rattler-build, which have placed the sources."""
    work, prefix, name = (
        Path(os.environ["SRC_DIR"]),
        Path(os.environ["PREFIX"]),
        os.environ["PKG_NAME"],
    )
    plan = read_plan(folder)
    if (building := os.environ["target_platform"]) != plan.platform.name:  # noqa: SIM112
        raise SdkpackError(
            f"{folder}: this recipe is for {plan.platform.name}, but the build is for {building}. "
            f"Give the builder --target-platform {plan.platform.name}."
        )
    paths = {s.name: _as_placed(s, work / "sources" / s.name) for s in plan.sources}
    with Scratch() as scratch:
        staged = next(staged for staged in stage(folder, paths, scratch) if staged.name == name)
        save_tree(staged.files, prefix)
        save_tree(staged.licenses, work / "package-licenses")


def _as_placed(source: Source, folder: Path) -> Path:
    """A builder copies an archive into the source's folder, and a folder's files likewise."""
    if folder.is_file():  # conda-build gives a local archive the folder's own name.
        return folder
    entries = list(folder.iterdir())
    lone = len(entries) == 1 and entries[0].name in (ARCHIVE, Path(source.location).name)
    return entries[0] if lone and entries[0].is_file() else folder
