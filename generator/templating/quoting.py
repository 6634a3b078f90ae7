"""Template filters that keep a user's text from becoming code."""

import json
import re
import shlex
from collections.abc import Callable

_PLAIN_YAML = re.compile(
    r"(?:[A-Za-z_]|\.\./)[\w ./+*,<>=()-]*[\w*)/]|https?://[\w./+~-]+\w", re.ASCII
)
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


FILTERS: dict[str, Callable[[str], str]] = {
    "actions": actions_text,
    "literal": literal,
    "shell": shlex.quote,
    "v1": v1_text,
    "yaml": yaml_text,
}
