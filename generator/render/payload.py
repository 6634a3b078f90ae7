"""What a rendered recipe carries in order to stand alone: the engine, and the data it reads."""

from functools import cache
from pathlib import Path

import msgspec

from generator import vendoring
from generator.recipe.target import Target
from generator.vendoring.addresses import without_credentials
from generator.vendoring.plan import Format, Source
from generator.vendoring.tree import Member, Tree


@cache
def engine_files() -> Tree:
    folder = Path(vendoring.__file__).parent
    return {
        path.relative_to(folder.parent).as_posix(): Member.of(path.read_bytes())
        for path in sorted(folder.rglob("*.py"))
    }


def target_data(target: Target, package_format: Format) -> Tree:
    """The plan, and the licence texts that the recipe supplies."""
    plan = msgspec.structs.replace(
        target.plan(package_format), sources=rendered_sources(target, package_format)
    )
    licenses = {name: Member.of(path) for name, path in target.license_files.items()}
    text = msgspec.json.format(msgspec.json.encode(plan)) + b"\n"
    return {"plan.json": Member.of(text), **inside("licenses", licenses)}


def rendered_sources(target: Target, package_format: Format) -> tuple[Source, ...]:
    """Without passwords: the builders and the engine all read ~/.netrc."""
    return tuple(
        msgspec.structs.replace(
            source,
            location=without_credentials(source, source.location),
            mirrors=tuple(without_credentials(source, url) for url in source.mirrors),
        )
        for source in target.sources_for(package_format)
    )


def inside(folder: str, files: Tree) -> Tree:
    return {f"{folder}/{name}": member for name, member in files.items()}
