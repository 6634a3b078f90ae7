"""workflow."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from generator.api.arguments import Globs, PathLike, Paths, as_list
from generator.api.rendering import Rendered
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log
from generator.base.secrets import redact
from generator.publish.places import CREDENTIAL_VARIABLES, Kind, PublishingPlace, parse_place
from generator.publish.rules import is_pypi
from generator.recipe.catalog import Catalog, with_dependencies
from generator.recipe.target import Target
from generator.render.workflow import artifacts_to_build_on, jobs_for
from generator.templating.templates import Templates

_MARK = "# Written by `sdkpack workflow`."
_CHECKSUM_LABEL = "# sdkpack notices edits by this checksum of the lines above: "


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
    force: bool = False,
) -> Rendered:
    """Write a GitHub Actions workflow for the cells chosen.

    With `check`, only compare. With `force`, overwrite a file that was edited by hand.
    """
    places = [parse_place(argument) for argument in as_list(to)]
    if not places:
        raise UsageError("name a destination with --to. There is no default.")
    _require_no_secrets(places, install)
    _require_usable_on(runner, places)
    _require_own_sdkpack(install)
    if _is_githubs(runner) and any(place.kind == Kind.FOLDER for place in places):
        log.warning("A published folder lasts only on a runner of your own: see --runner")

    catalog = Catalog()
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    targets = with_dependencies(catalog.resolve(cells))
    jobs = jobs_for(targets)
    body = Templates(Path(templates) if templates else None).render(
        "workflow/github.yml",
        mark=_MARK,
        jobs=jobs,
        artifacts_to_build_on=artifacts_to_build_on(jobs),
        install=install,
        runner=runner,
        places=[os.fspath(argument) for argument in as_list(to)],
        secrets=_credential_variables(places),
        trusted_publishing=any(map(_is_pypi, places)),
    )
    text = _with_checksum(body)

    path = Path(out)
    # Reading it as text undoes the line endings that git may have given it on Windows.
    existing = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    drift: tuple[Path, ...] = ()
    if existing != text:
        if check:
            drift = (path,)
        else:
            if existing and not force:
                _require_unedited(path, existing)
            write_atomically(path, text.encode())
    return Rendered(path, _unpinned_sources(targets), drift)


def _require_no_secrets(places: list[PublishingPlace], install: str) -> None:
    """The workflow is committed, so no address in it may hold a credential."""
    addresses = [place.address for place in places if place.kind != Kind.FOLDER]
    # `git@` is a user that everyone shares.
    addresses.append(install.replace("ssh://git@", "ssh://"))
    for address in addresses:
        if redact(address) != address:
            raise UsageError(
                f"{redact(address)}: the workflow would hold its credentials. Leave them out, "
                "and keep them in the repository's secrets."
            )


def _require_usable_on(runner: str, places: list[PublishingPlace]) -> None:
    for place in places:
        if place.kind == Kind.PYPIRC and not _is_pypi(place) and _is_githubs(runner):
            raise UsageError(
                f"pypirc:{place.address}: GitHub's runners have no ~/.pypirc. Give --to that "
                "section's `repository` URL, and store its user name and password as the secrets "
                "TWINE_USERNAME and TWINE_PASSWORD. Or name a runner of your own with --runner."
            )


def _is_githubs(runner: str) -> bool:
    return runner.startswith("ubuntu-")


def _require_own_sdkpack(install: str) -> None:
    is_by_name = re.fullmatch(r"(?i)\s*sdkpack\s*(\[.*\])?\s*([<>=!~][^+]*)?", install)
    if is_by_name:
        raise UsageError(
            f"--install {install}: pip would look for that on the public index, where it could be "
            "a stranger's package. Give a path, such as ./tools/sdkpack, or a URL."
        )


def _is_pypi(place: PublishingPlace) -> bool:
    """twine knows two sections without a ~/.pypirc."""
    if place.kind == Kind.PYPIRC:
        return place.address in ("pypi", "testpypi")
    return place.kind == Kind.UPLOAD_URL and is_pypi(urlsplit(place.address).hostname or "")


def _credential_variables(places: list[PublishingPlace]) -> list[str]:
    variables: set[str] = set()
    for place in places:
        variables.update(CREDENTIAL_VARIABLES[place.kind])
    return sorted(variables)


def _unpinned_sources(targets: list[Target]) -> tuple[str, ...]:
    keys: set[str] = set()
    for target in targets:
        keys.update(target.with_pins().unpinned)
    return tuple(sorted(keys))


def _with_checksum(body: str) -> str:
    """The workflow, and a last line by which a later run can tell that it was edited."""
    body = body.rstrip("\n")
    checksum = hashlib.sha256(body.encode()).hexdigest()[:16]
    return f"{body}\n\n{_CHECKSUM_LABEL}{checksum}\n"


def _require_unedited(path: Path, existing: str) -> None:
    body, label, _ = existing.rpartition(_CHECKSUM_LABEL)
    if _with_checksum(body) == existing:
        return
    if label:
        raise SdkpackError(
            f"{path} was edited by hand, and writing it again would undo that. Move the edits "
            "into a template of your own (see --templates), or give --force to overwrite them."
        )
    raise SdkpackError(
        f"{path} has no checksum, so it was edited by hand or was not written by sdkpack. "
        "Choose another --out, or give --force to overwrite it."
    )
