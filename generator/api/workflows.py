from pathlib import Path

from generator.api.arguments import Globs, PathLike, Paths, as_list
from generator.api.rendering import Rendered
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log
from generator.base.secrets import redact
from generator.publish.places import CREDENTIALS, parse_place
from generator.recipe.catalog import Catalog, with_dependencies
from generator.render.workflow import jobs_for
from generator.sources.lock import lock_key
from generator.templating.templates import Templates

_MARK = "# Written by `sdkpack workflow`."


def workflow(
    recipes: Paths,
    *,
    to: Paths,
    install: str,
    variants: Globs = (),
    platforms: Globs = (),
    runner: str = "ubuntu-latest",
    out: PathLike = ".github/workflows/sdkpack.yml",
    templates: PathLike | None = None,
    check: bool = False,
) -> Rendered:
    """Write a GitHub Actions workflow for the cells chosen. With `check`, only compare."""
    catalog, path, places = Catalog(), Path(out), [str(place) for place in as_list(to)]
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    targets = with_dependencies(catalog.resolve(cells))
    kinds = [parse_place(place)[0] for place in places]
    _require_fit(places, install)
    if "folder" in kinds:
        log.warning("A published folder lasts only on a runner of your own: see --runner")
    data = (
        Templates(Path(templates) if templates else None)
        .file(
            "workflow/github.yml",
            mark=_MARK,
            jobs=jobs_for(targets),
            install=install,
            runner=runner,
            places=places,
            secrets=sorted({name for kind in kinds for name in CREDENTIALS[kind]}),
        )
        .read()
    )
    before = path.read_bytes() if path.exists() else None
    if not check and before != data:
        if before and not before.startswith(_MARK.encode()):
            raise SdkpackError(f"{path} was not written by sdkpack. Choose another --out.")
        write_atomically(path, data)
    lacking = {
        lock_key(source) for target in targets for source in target.with_pins().unpinned_sources
    }
    return Rendered(path, (*sorted(lacking),), (path,) if check and before != data else ())


def _require_fit(places: list[str], install: str) -> None:
    if not places:
        raise UsageError("name a destination with --to. There is no default.")
    for text in (*places, install):
        # `git@` is a user that everyone shares.
        if redact(bare := text.replace("ssh://git@", "ssh://")) != bare:
            raise UsageError(
                f"{redact(text)}: the workflow would hold its credentials. Leave them out, "
                "and keep them in the repository's secrets."
            )
