"""The Jinja environment, with filters that keep a user's text from becoming code."""

import json
import re
import shlex
from pathlib import Path

import jinja2

from generator import resources
from generator.vendoring.errors import UsageError
from generator.vendoring.tree import Member, Tree

_MODULE = "wheel/module/"
_PLAIN_YAML = re.compile(
    r"(?:[A-Za-z_]|\.\./)[\w ./+*,<>=()-]*[\w*)]|https?://[\w./+~-]+\w", re.ASCII
)
_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null"}
# Jinja's delimiters, conda-build's selectors, and what YAML reads as a line break or refuses.
_ACTIVE = re.compile(r"[{}#\[\]\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def yaml_text(text: str) -> str:
    """A scalar that is still this text after conda-build has run Jinja and selectors over it."""
    if _PLAIN_YAML.fullmatch(text) and text.lower() not in _YAML_WORDS:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


class Templates:
    """A file in `folder` replaces the shipped template of the same path."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise UsageError(f"{folder}: there is no such folder of templates. Correct the path.")
        folders = [*filter(None, [folder]), resources.TEMPLATES]
        self._loader = jinja2.FileSystemLoader(folders, encoding="utf-8-sig")
        shipped = jinja2.PrefixLoader({"shipped": jinja2.FileSystemLoader(resources.TEMPLATES)})
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([self._loader, shipped]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.filters |= {"yaml": yaml_text, "shell": shlex.quote}

    def render(self, name: str, /, **context: object) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(context)
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise UsageError(f"the template {name}.j2{line}: {error}. Correct it.") from error

    def module(self) -> Tree:
        """The wheel's Python module, which is the same for every SDK."""
        return {
            name.removeprefix(_MODULE): Member.of(
                self._loader.get_source(self._environment, name)[0]
            )
            for name in self._loader.list_templates()
            if name.startswith(_MODULE) and "__pycache__" not in name
        }
