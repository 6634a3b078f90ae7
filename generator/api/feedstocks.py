"""feedstock."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from generator.api.arguments import Globs, Overrides, PathLike, as_list
from generator.api.rendering import (
    Rendered,
    registry_addresses,
    report_engine_scripts,
    require_known_format,
)
from generator.archives.folders import MANIFEST
from generator.archives.tree import Member
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log
from generator.base.workers import in_parallel
from generator.model.plan import Format, Source
from generator.recipe.catalog import Catalog
from generator.recipe.target import Target
from generator.render.conda_script import conda_cell
from generator.render.feedstock import SMITHY_SETTINGS, feedstock_files
from generator.render.output import OutputFolder, write_folders
from generator.render.scripts import Script, engine_script, plain_scripts
from generator.render.sources import RecipeFormat, rendered_sources
from generator.sources.fetch import Fetcher
from generator.sources.lock import lock_key
from generator.templating.templates import Templates


def feedstock(
    recipe: PathLike,
    *,
    out: PathLike,
    variants: Globs = (),
    platforms: Globs = (),
    recipe_format: RecipeFormat = "v0",
    maintainers: str | Iterable[str] = (),
    engine: bool = False,
    mirror_urls: bool = False,
    sources: Overrides = None,
    templates: PathLike | None = None,
    check: bool = False,
    force: bool = False,
) -> Rendered:
    """Write one conda-forge style feedstock for the cells chosen. With `check`, only compare.

    Its scripts are plain, unless `engine` spares it from reading the sources. `force` replaces
    files that were edited by hand.
    """
    require_known_format(recipe_format)
    catalog, loaded, handles = Catalog(sources), Templates(templates), as_list(maintainers)
    chosen = catalog.resolve(catalog.choose([recipe], as_list(variants), as_list(platforms)))
    targets = [target for target in chosen if Format.CONDA in target.formats]
    if not targets:
        raise UsageError(f"conda has no {chosen[0].platform.name} platform. Choose another.")
    _require_public_addresses(targets)
    targets = [_pinned(target) for target in targets]
    _require_pins(targets)

    scripts: list[Script]
    if engine:
        scripts = [engine_script(target, Format.CONDA, loaded) for target in targets]
    else:
        scripts = in_parallel(lambda target: _plain_script(target, loaded), targets)
        report_engine_scripts(scripts)
    addresses = registry_addresses(_sources(targets), mirror_urls)
    cells = [conda_cell(script, recipe_format, addresses) for script in scripts]
    files = feedstock_files(cells, loaded, recipe_format, handles)

    # conda-smithy's .gitignore hides all but recipe/ and its own files.
    folder = OutputFolder(
        Path(out), files, manifest=f"recipe/{MANIFEST}", editable=[SMITHY_SETTINGS]
    )
    if not check:
        write_folders([folder], force=force)
    if folder.taken_over:
        _compare_settings(folder.path / SMITHY_SETTINGS, files[SMITHY_SETTINGS])
    _warn(targets, handles)
    return Rendered(folder.path, (), tuple(folder.drift()) if check else ())


def _sources(targets: list[Target]) -> list[Source]:
    return [source for target in targets for source in target.sources_for(Format.CONDA)]


def _plain_script(target: Target, templates: Templates) -> Script:
    for source in _sources([target]):
        try:
            Fetcher().fetch(target.recipe.lock, source)
        except SdkpackError as error:
            raise SdkpackError(
                f"{error}\nPlain scripts are written from the SDK's files. To write the feedstock "
                "without them, give --engine."
            ) from error
    return plain_scripts(target, [Format.CONDA], templates, record_pins=False)[Format.CONDA]


def _require_public_addresses(targets: list[Target]) -> None:
    """A feedstock is a repository, and builders copy its addresses into packages and logs."""
    for target in targets:
        for source in rendered_sources(target, Format.CONDA):
            if source.url_variable:
                raise target.recipe.error(
                    f"the address of the source {source.name!r}, {source.location}, has a key, a "
                    "token or a query, which a feedstock would publish. Give an address that works "
                    f"without it with --source {source.name}=URL; a password can go in ~/.netrc. "
                    "If it is no secret, set `public_url = true` on the source."
                )


def _pinned(target: Target) -> Target:
    """A URL from the command line has no pin, so its file is downloaded for its checksum."""
    sources = []
    for source in target.with_pins().sources:
        if source.override and source.kind == "url":
            cached = Fetcher().fetch(target.recipe.lock, source)
            source = msgspec.structs.replace(source, sha256=cached.name)
        sources.append(source)
    return replace(target, sources=tuple(sources))


def _require_pins(targets: list[Target]) -> None:
    lacking = [
        f"\n  {target.variant} on {target.platform.name}: {lock_key(source)}"
        for target in targets
        for source in target.sources_for(Format.CONDA)
        if source in target.unpinned_sources
    ]
    if lacking:
        raise SdkpackError(
            f"{targets[0].recipe.path}: a feedstock needs every source pinned. Run `lock` first, "
            "or leave these cells out with --variant and --platform:" + "".join(lacking)
        )


def _compare_settings(path: Path, generated: Member) -> None:
    """The maintainer's settings stay as they are, so say where they no longer fit the recipe."""
    wanted = msgspec.yaml.decode(generated.read())
    try:
        present = msgspec.yaml.decode(path.read_bytes(), type=dict[str, object])
    except msgspec.DecodeError as error:
        log.warning("%s is left as it is, but conda-smithy will not read it: %s", path, error)
        return
    present.setdefault("conda_build_tool", "conda-build")
    for key in ("conda_build_tool", "build_platform"):
        if key in wanted and present.get(key) != wanted[key]:
            log.warning("%s is left as it is. This recipe expects %s: %s", path, key, wanted[key])


def _warn(targets: list[Target], maintainers: list[str]) -> None:
    if local := sorted({source.name for source in _sources(targets) if source.kind == "path"}):
        log.warning("The feedstock names a local path for the source %s", some(local))
    if any(target.package.private for target in targets):
        log.warning("The packages are private: keep the feedstock and its builds off conda-forge")
    needed = {other.package.name for target in targets for other in target.required_targets}
    if needed:
        log.warning(
            "Its tests need a channel that has your own builds of %s", some(sorted(needed), 12)
        )
    if not maintainers and not any(target.package.maintainers for target in targets):
        log.warning("conda-forge's linter wants a maintainer: give --maintainer HANDLE")
