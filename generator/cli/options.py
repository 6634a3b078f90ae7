"""Arguments that several commands share. Their names are those of the API's parameters."""

import json
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click
import msgspec

from generator import api

F = TypeVar("F", bound=Callable[..., Any])


def local_path(text: str) -> str:
    """An option's type. It expands a `~` that the shell left alone, as in `--out=~/dist`."""
    return os.path.expanduser(text)  # noqa: PTH111


def overrides(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """The values of --source, by name."""
    places = {}
    for pair in pairs:
        name, _equals, place = pair.partition("=")
        # If NAME= was forgotten, `name` is the start of an address, and must not be repeated.
        if not name or not place or "://" in name:
            raise click.BadParameter("write it as NAME=PATH, NAME=URL or RECIPE.NAME=PATH.")
        places[name] = place
    return places


def _completer(field: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes with the recipes, variants or platforms that `list` would show."""

    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        named: list[str] = []
        if field != "recipe":
            named = context.params.get("recipes") or context.args
        try:
            names = {getattr(cell, field) for cell in api.list_cells(named)}
        except api.SdkpackError:
            return []
        return sorted(name for name in names if name.startswith(start))

    return complete


variants = click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="GLOB",
    shell_complete=_completer("variant"),
    help="Only these variants.",
)
platforms = click.option(
    "--platform",
    "platforms",
    multiple=True,
    metavar="GLOB",
    shell_complete=_completer("platform"),
    help="Only these platforms.",
)
sources = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="[RECIPE.]NAME=PATH|URL",
    callback=overrides,
    help="Take a source from elsewhere, without its pin.",
)
templates = click.option(
    "--templates",
    type=local_path,
    metavar="DIR",
    help="A folder of templates to use before the shipped ones.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def recipes(*, required: bool) -> Callable[[F], F]:
    """The RECIPE arguments."""
    return click.argument(
        "recipes",
        nargs=-1,
        required=required,
        metavar="RECIPE..." if required else "[RECIPE]...",
        shell_complete=_completer("recipe"),
    )


def out(default: str, metavar: str = "DIR") -> Callable[[F], F]:
    """The --out option."""
    return click.option(
        "--out",
        type=local_path,
        default=default,
        show_default=True,
        metavar=metavar,
        help="Write here.",
    )


def echo_json(value: object) -> None:
    """Print a result of the API as JSON."""
    click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))
