"""Arguments that several commands share. Their names are those of the API's parameters."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click
import msgspec

from generator import api

F = TypeVar("F", bound=Callable[..., Any])


def _overrides(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if any(not all(pair.partition("=")) for pair in pairs):
        raise click.BadParameter("write it as NAME=PATH, NAME=URL or RECIPE.NAME=PATH.")
    return dict(pair.split("=", 1) for pair in pairs)


def _completer(field: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes with the recipes, variants or platforms that `list` would show."""

    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        named = () if field == "recipe" else context.params.get("recipes") or context.args
        try:
            names = {getattr(cell, field) for cell in api.list_cells(named)}
        except api.SdkpackError:
            return []
        return sorted(name for name in names if name.startswith(start))

    return complete


variants, platforms = (
    click.option(
        f"--{field}",
        f"{field}s",
        multiple=True,
        metavar="GLOB",
        shell_complete=_completer(field),
        help=f"Only these {field}s.",
    )
    for field in ("variant", "platform")
)
sources = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="[RECIPE.]NAME=PATH|URL",
    callback=_overrides,
    help="Take a source from elsewhere, without its pin.",
)
templates = click.option(
    "--templates", metavar="DIR", help="A folder of templates to use before the shipped ones."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def recipes(*, required: bool) -> Callable[[F], F]:
    return click.argument(
        "recipes",
        nargs=-1,
        required=required,
        metavar="RECIPE..." if required else "[RECIPE]...",
        shell_complete=_completer("recipe"),
    )


def out(default: str) -> Callable[[F], F]:
    return click.option(
        "--out", default=default, show_default=True, metavar="DIR", help="Write here."
    )


def echo_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))
