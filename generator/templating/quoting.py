"""Template filters that keep a user's text from becoming code."""

import json
import re
import shlex
import textwrap
from collections.abc import Callable

_PLAIN_YAML = re.compile(
    r"(?:[A-Za-z_]|\.\./)[\w ./+*,<>=()-]*[\w*)/]|https?://[\w./+~-]+\w", re.ASCII
)
_CONTINUED = " \\\n  "
_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null"}
# Jinja's delimiters, conda-build's selectors, and what YAML reads as a line break or refuses.
_ACTIVE = re.compile(r"[{}#\[\]\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def literal(value: str | int) -> str:
    """The value as YAML and Jinja both read it, with no character that either acts on."""
    quoted = json.dumps(value, ensure_ascii=False)
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def yaml_text(value: str | int) -> str:
    """A scalar that is still this text after conda-build has run Jinja and selectors over it."""
    if isinstance(value, str) and _PLAIN_YAML.fullmatch(value) and value.lower() not in _YAML_WORDS:
        return value
    return literal(value)


def v1_text(value: str | int) -> str:
    """The same for rattler-build, which reads the YAML first and then runs Jinja on each value."""
    if isinstance(value, str) and "{" in value:
        return "'${{ " + literal(value).replace("'", "''") + " }}'"
    return yaml_text(value)


def actions_text(text: str) -> str:
    """The same for GitHub Actions, which also evaluates each value after reading the YAML."""
    return yaml_text(text.replace("${{", "${{ '${{' }}"))


def shell_path(path: str, variable: str = "") -> str:
    """A path as one word of the shell. With `variable`, it starts at that variable's folder."""
    if not variable:
        return shlex.quote(path)
    escaped = re.sub(r'([\\"$`])', r"\\\1", path)
    return f'"${variable}/{escaped}"'


def shell_options(words: list[str]) -> str:
    """Options as words of the shell, with what separates them from the word that follows.

    A long list is continued on the next line, and a very long one gets a line for each option.
    """
    one_line = shlex.join(words)
    if len(one_line) <= 56:
        return one_line + " "
    if len(one_line) <= 88:
        return one_line + _CONTINUED
    lines: list[str] = []
    for word in words:
        if word.startswith("--") or not lines:
            lines.append(shlex.quote(word))
        else:
            lines[-1] += " " + shlex.quote(word)
    return _CONTINUED.join(lines) + _CONTINUED


def sed_pattern(text: str) -> str:
    """A pattern for just this text, to stand between the bars of s|...|."""
    return re.sub(r"[.*\[\]^$\\|]", r"\\\g<0>", text)


def batch_path(path: str, variable: str = "") -> str:
    """The same for a .bat file that has turned delayed expansion off.

    Inside quotes only % is still active. Windows allows no quote in a file name.
    """
    escaped = path.replace("%", "%%").replace("/", "\\")
    parts = [f"%{variable}%" if variable else "", escaped]
    return '"' + "\\".join(filter(None, parts)) + '"'


def shell_comment(text: str) -> str:
    """Text as comment lines."""
    return _comment("# ", text)


def batch_comment(text: str) -> str:
    """The same for a .bat file, where even a comment's operators and variables can be acted on."""
    return _comment("rem ", re.sub(r'[%^&|<>"]|/\?', "_", text))


def _comment(start: str, text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    lines = textwrap.wrap(printable, 96, break_long_words=False, break_on_hyphens=False)
    return "\n".join(start + line for line in lines)


FILTERS: dict[str, Callable[..., str]] = {
    "batch_comment": batch_comment,
    "batch_path": batch_path,
    "sed_pattern": sed_pattern,
    "shell_comment": shell_comment,
    "shell_options": shell_options,
    "shell_path": shell_path,
    "actions": actions_text,
    "literal": literal,
    "shell": shlex.quote,
    "v1": v1_text,
    "yaml": yaml_text,
}
