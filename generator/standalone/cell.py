"""What a rendered folder does with its copy of the engine."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from generator.archives.inputs import Input, open_input, require_checksum
from generator.archives.reader import read_tree
from generator.archives.tree import Member, Scratch, save_tree
from generator.base.atomic import partial_file
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.model.plan import Plan, Source
from generator.model.steps import MarkPrefix
from generator.sources.download import download, require_local
from generator.vendoring.choosing.bundling import Suppliers
from generator.vendoring.stage import StagedPackage, Stager

# No builder knows this suffix, so it leaves the unpacking to the engine.
ARCHIVE = "source.archive"
# Where a conda build script puts the licences, for the recipe's `license_file` to find.
LICENSE_FOLDER = "package-licenses"


def read_plan(folder: Path) -> Plan:
    return Plan.from_json((folder / "plan.json").read_bytes())


def metadata_file(part: str) -> str:
    """Where a rendered wheel project has the metadata of one of its wheels."""
    return f"METADATA.{part}" if part else "METADATA"


def needs_fetching(source: Source) -> bool:
    """Whether a conda builder cannot be told where the source is, so that fetch.sh gets it."""
    return source.kind in ("pypi", "conda") or bool(source.url_variable)


def fetch(source: Source, sources: Path) -> Path:
    """The source's file or folder, downloaded into `sources` unless it is already there."""
    if source.kind == "path":
        return require_local(source)
    path = sources / source.name / ARCHIVE
    if not (path.exists() and file_sha256(path) == source.sha256):
        with partial_file(path.parent) as partial:
            download(_with_full_address(source), partial)
            require_checksum(source, file_sha256(partial))
            partial.replace(path)
    return path


def stage(folder: Path, paths: Mapping[str, Path], scratch: Scratch) -> list[StagedPackage]:
    """The packages of the plan in `folder`, from the sources at `paths`."""
    plan = read_plan(folder)
    inputs = {
        source.name: open_input(source, paths[source.name], scratch) for source in plan.sources
    }
    licenses = read_tree(folder / "licenses", scratch) if (folder / "licenses").is_dir() else {}
    return Stager(inputs, licenses, _suppliers(folder.parent / "sources", scratch), scratch).stage(
        plan
    )


def _suppliers(downloads: Path, scratch: Scratch) -> Suppliers:
    """Like a source, a bundle that had no pin when the folder was rendered is taken as it comes."""

    def open_package(source: Source) -> Input:
        return open_input(source, fetch(source, downloads), scratch)

    def sources_for(plan: Plan) -> Sequence[Source]:
        from generator.sources.solving import solve_bundle

        return plan.bundled_sources or solve_bundle(plan, open_package).sources

    return Suppliers(sources_for, open_package)


def install_into_prefix(folder: Path) -> None:
    """The build step under conda-build or rattler-build, which have placed the sources."""
    work = Path(os.environ["SRC_DIR"])
    plan = read_plan(folder)
    building_for = os.environ["target_platform"]  # noqa: SIM112
    if building_for != plan.platform.name:
        raise SdkpackError(
            f"{folder}: this recipe is for {plan.platform.name}, but the build is for "
            f"{building_for}. Give the builder --target-platform {plan.platform.name}."
        )
    paths = {
        source.name: _as_placed(source, work / "sources" / source.name) for source in plan.sources
    }
    with Scratch() as scratch:
        by_name = {package.name: package for package in stage(folder, paths, scratch)}
        package = by_name[os.environ["PKG_NAME"]]
        if package.plan.license != plan.license:  # The builder has read its metadata already.
            raise SdkpackError(
                f"{plan.name}: its sources state more licences than its recipe. Write "
                f'license = "{package.plan.license}" in recipe.toml, and render it again.'
            )
        prefix = os.environ["PREFIX"]
        marked = {
            mark.destination: _with_build_prefix(package.files[mark.destination], mark, prefix)
            for mark in package.prefix_marks
        }
        save_tree(package.files | marked, Path(prefix))
        save_tree(package.licenses, work / LICENSE_FOLDER)


def _with_build_prefix(member: Member, mark: MarkPrefix, prefix: str) -> Member:
    """A builder knows a placeholder by its being the prefix that it builds in."""
    old, new = mark.placeholder.encode(), prefix.replace("\\", "/").encode()
    if mark.is_binary and len(old) != len(new):
        raise SdkpackError(
            f"{mark.destination}: its placeholder has {len(old)} characters, and the builder's "
            f"prefix has {len(new)}. Give conda-build --prefix-length {len(old)}, or use "
            "`sdkpack build`."
        )
    return Member.of(member.read().replace(old, new), executable=member.executable)


def _with_full_address(source: Source) -> Source:
    """A rendered file never holds the secret part of an address, so the environment gives it."""
    if not source.url_variable:
        return source
    if url := os.environ.get(source.url_variable, "").strip():
        return replace(source, location=url)
    raise SdkpackError(
        f"{source.location}: the full address has a key, a token or a query, which rendered files "
        f"leave out. Put it in the environment variable {source.url_variable}."
    )


def _as_placed(source: Source, folder: Path) -> Path:
    """A builder copies an archive into the source's folder, and a folder's files likewise."""
    if folder.is_file():  # conda-build gives a local archive the folder's own name.
        return folder
    for name in (ARCHIVE, Path(source.location).name):
        if list(folder.iterdir()) == [folder / name] and (folder / name).is_file():
            return folder / name
    return folder
