"""Words a difference, as plain text or as Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from generator.base.errors import counted
from generator.cli.tables import human_size
from generator.compare.model import Change, Difference, Symbol

_TITLES = {
    "platform": "Platforms",
    "library": "Libraries",
    "soname": "SONAMEs",
    "name": "Libraries' file names",
    "symbols": "Symbols",
    "program": "Programs",
    "header": "Headers",
    "need": "Outside needs",
    "floor": "Floors",
    "license": "Licences",
}
_MOST_HEADERS = 20
_MOST_DETAILS = 8
_LONGEST_DETAIL = 160
_INNERMOST_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)")


def difference_lines(difference: Difference, *, markdown: bool, show_all: bool) -> Iterator[str]:
    """What can break a user comes first."""
    code = _code_span if markdown else _printable
    heading, bullet = ("#### ", "- ") if markdown else ("", "  ")
    yield f"{'### ' if markdown else ''}{code(difference.old)} → {code(difference.new)}"
    sections = {
        "Can break a user": [change for change in difference.changes if change.breaks],
        "Other changes": [change for change in difference.changes if not change.breaks],
    }
    has_platforms = len({change.platform for change in difference.changes} - {""}) > 1
    for section, changes in sections.items():
        if changes:
            yield from ("", f"{heading}{section}:")
        changes.sort(key=lambda change: (list(_TITLES).index(change.kind), change.platform))
        for (kind, platform), group in groupby(changes, lambda one: (one.kind, one.platform)):
            title = _TITLES[kind] + (f" on {platform}" if platform and has_platforms else "")
            yield from ("", f"**{title}**", "") if markdown else [f"  {title}"]
            for line in _group_lines(list(group), code, bullet, show_all=show_all):
                yield line if markdown else f"  {line}"
    yield ""
    verdict = (
        "It can break a user." if difference.breaks else "Nothing was found that breaks a user."
    )
    yield f"{verdict} Size: {human_size(difference.old_size)} → {human_size(difference.new_size)}."


def _group_lines(
    changes: list[Change], code: Callable[[str], str], bullet: str, *, show_all: bool
) -> Iterator[str]:
    shown = changes if show_all or changes[0].kind != "header" else changes[:_MOST_HEADERS]
    for change in shown:
        if change.symbols:
            count, detail = counted(len(change.symbols), "symbol"), change.detail
            yield f"{bullet}{code(change.subject)}: {count} {change.action} {detail}".rstrip()
        else:
            detail = f" {_with_code(change.detail, code)}" if change.detail else ""
            yield f"{bullet}{change.action} {code(change.subject)}{detail}"
        for line in _details(change, code, show_all=show_all):
            yield f"  {bullet}{line}"
    if len(shown) < len(changes):
        yield f"{bullet}and {len(changes) - len(shown)} more"


def _details(change: Change, code: Callable[[str], str], *, show_all: bool) -> Iterator[str]:
    """A few symbols are named. Many are counted by their class or namespace."""
    lines = [*change.lines, *sorted({symbol.readable for symbol in change.symbols})]
    if show_all:
        yield from map(code, lines)
    elif change.symbols and len(lines) > _MOST_DETAILS:
        yield from _summary(change.symbols, code)
    else:
        for line in lines[:_MOST_DETAILS]:
            yield code(line if len(line) <= _LONGEST_DETAIL else line[:_LONGEST_DETAIL] + "...")
        if len(lines) > _MOST_DETAILS:
            yield f"and {len(lines) - _MOST_DETAILS} more lines"


def _summary(symbols: Sequence[Symbol], code: Callable[[str], str]) -> Iterator[str]:
    largest = Counter(map(_scope, symbols)).most_common(_MOST_DETAILS)
    for scope, count in largest:
        yield f"{count} in {code(scope)}" if scope.endswith("*") or count > 1 else code(scope)
    if rest := len(symbols) - sum(count for _, count in largest):
        yield f"{rest} elsewhere"


def _scope(symbol: Symbol) -> str:
    """Its class or namespace, or for a C name its first word."""
    if kind := re.match(r"(typeinfo|vtable|guard variable)\b", symbol.readable):
        return f"{kind[0]} *"
    text, count = symbol.readable, 1
    while count:
        text, count = _INNERMOST_ARGUMENTS.subn("", text)
    if scope := re.search(r"(\w+::)+(?=[^:]*$)", text):
        return f"{scope[0]}*"
    word = re.match(r"_*[A-Za-z][A-Za-z0-9]*_|_*[A-Za-z][a-z0-9]+(?=[A-Z])", symbol.readable)
    return f"{word[0]}*" if word else text


def _with_code(detail: str, code: Callable[[str], str]) -> str:
    """A detail is one word of ours, and then a vendor's text, or two with "to" between."""
    word, _, rest = detail.partition(" ")
    return f"{word} {' to '.join(map(code, rest.split(' to ')))}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _code_span(text: str) -> str:
    """Text that stays text in Markdown."""
    text = _printable(text)
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"
