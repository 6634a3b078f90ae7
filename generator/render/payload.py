"""What a rendered recipe carries in order to stand alone: the engine, and the data it reads."""

import msgspec

from generator.archives.tree import Member, Tree
from generator.model.addresses import without_credentials
from generator.model.plan import Format, Source
from generator.recipe.target import Target


def target_data(target: Target, package_format: Format) -> Tree:
    """The plan, and the licence texts that the recipe supplies."""
    plan = msgspec.structs.replace(
        target.plan(package_format), sources=rendered_sources(target, package_format)
    )
    licenses = {name: Member.of(path) for name, path in target.license_files.items()}
    text = plan.to_json()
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
