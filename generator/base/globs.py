"""The globs of a recipe: `*` and `?` stay in one folder, `**` does not, and `{a,b}` is either."""

import re
from functools import cache

_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def alternatives(glob: str) -> list[str]:
    if not (choice := re.search(r"\{([^{}]*,[^{}]*)\}", glob)):
        return [glob]
    head, tails = glob[: choice.start()], alternatives(glob[choice.end() :])
    return [head + option + tail for option in choice[1].split(",") for tail in tails]


@cache
def glob_pattern(glob: str) -> re.Pattern[str]:
    options = (
        re.split(r"(\*\*/|\*\*|\*|\?)", one) for one in alternatives(glob.removeprefix("./"))
    )
    regexes = ("".join(_PARTS.get(part) or re.escape(part) for part in parts) for parts in options)
    return re.compile("|".join(regexes), re.DOTALL)


def fits(name: str, glob: str) -> bool:
    return glob_pattern(glob).fullmatch(name) is not None
