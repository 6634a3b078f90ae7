"""Aligned columns, which read the same in a terminal and in a log."""

from collections.abc import Sequence

import click


def echo_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print the rows under a bold header, with each column as wide as its longest text."""
    columns = zip(header, *rows, strict=True)
    widths = [max(map(len, column)) for column in columns]
    click.secho(_aligned(header, widths), bold=True)
    for row in rows:
        click.echo(_aligned(row, widths))


def human_size(size: int) -> str:
    """A number of bytes, such as 1.5 MB."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def _aligned(row: Sequence[str], widths: list[int]) -> str:
    cells = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
    return "  ".join(cells).rstrip()
