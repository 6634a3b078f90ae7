from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from generator.api.arguments import Globs, Overrides, PathLike, as_list
from generator.api.rendering import Rendered, keep_in_step, known_format
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log
from generator.base.workers import in_parallel
from generator.model.plan import Format, Source
from generator.recipe.catalog import Catalog
from generator.recipe.target import Target
from generator.render.conda import RecipeFormat, has_private_location
from generator.render.feedstock import feedstock_files
from generator.sources.fetch import Fetcher
from generator.sources.lock import lock_key
from generator.sources.registry_urls import address_of
from generator.templating.templates import Templates


def feedstock(
    recipe: PathLike,
    *,
    out: PathLike,
    variants: Globs = (),
    platforms: Globs = (),
    recipe_format: RecipeFormat = "v0",
    maintainers: str | Iterable[str] = (),
    sources: Overrides = None,
    templates: PathLike | None = None,
    check: bool = False,
) -> Rendered:
    """Write one conda-forge style feedstock for the cells chosen. With `check`, only compare."""
    catalog, handles = Catalog(sources), as_list(maintainers)
    chosen = catalog.resolve(catalog.choose([recipe], as_list(variants), as_list(platforms)))
    targets = [_pinned(target) for target in chosen if Format.CONDA in target.formats]
    if not targets:
        raise UsageError(f"conda has no {chosen[0].platform.name} platform. Choose another.")
    _require_pins(targets)
    listed = {s.sha256: s for s in _sources(targets) if s.kind in ("pypi", "conda")}
    addresses = dict(zip(listed, in_parallel(address_of, listed.values()), strict=True))
    loaded = Templates(Path(templates) if templates else None)
    files = feedstock_files(targets, loaded, known_format(recipe_format), addresses, handles)
    _warn(targets, handles)
    return Rendered(Path(out), (), keep_in_step(Path(out), files, check=check))


def _sources(targets: list[Target]) -> list[Source]:
    return [source for target in targets for source in target.sources_for(Format.CONDA)]


def _pinned(target: Target) -> Target:
    """A URL from the command line has no pin, so its file is downloaded for its checksum."""
    sources = (
        msgspec.structs.replace(source, sha256=Fetcher().fetch(target.recipe.lock, source).name)
        if source.override and source.kind == "url"
        else source
        for source in target.with_pins().sources
    )
    return replace(target, sources=tuple(sources))


def _require_pins(targets: list[Target]) -> None:
    lacking = [
        f"\n  {target.variant} on {target.platform.name}: {lock_key(source)}"
        for target in targets
        for source in target.sources_for(Format.CONDA)
        if source.kind != "path" and not source.sha256
    ]
    if lacking:
        raise SdkpackError(
            f"{targets[0].recipe.path}: a feedstock needs every source pinned. Run `lock` first, "
            "or leave these cells out with --variant and --platform:" + "".join(lacking)
        )


def _warn(targets: list[Target], maintainers: list[str]) -> None:
    if names := sorted({s.name for s in _sources(targets) if has_private_location(s)}):
        log.warning("The feedstock names a local path or a query for the source %s", some(names))
    if any(target.package.private for target in targets):
        log.warning("The packages are private: keep the feedstock and its builds off conda-forge")
    if others := sorted({o.package.name for t in targets for o in t.required_targets}):
        log.warning("Its tests need a channel that has your own builds of %s", some(others, 12))
    if not maintainers and not any(target.package.maintainers for target in targets):
        log.warning("conda-forge's linter wants a maintainer: give --maintainer HANDLE")
