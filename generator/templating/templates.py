"""The Jinja environment."""

import re
from pathlib import Path

import jinja2

from generator.archives.tree import Member, Tree
from generator.base import resources
from generator.base.errors import UsageError
from generator.templating.quoting import FILTERS

_MODULE = "wheel/module/"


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
        self._environment.filters |= FILTERS

    def render(self, name: str, /, **context: object) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(context)
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise UsageError(f"the template {name}.j2{line}: {error}. Correct it.") from error

    def file(self, name: str, /, **context: object) -> Member:
        text = self.render(name, **context)
        if name.endswith(".yaml"):  # A key that no cell has leaves only its indentation.
            text = re.sub(r"(?m)^ +\n", "", text)
        elif name.endswith(".bat"):
            text = text.replace("\n", "\r\n")
        return Member.of(text, executable=text.startswith("#!"))

    def module(self) -> Tree:
        """The wheel's Python module, which is the same for every SDK."""
        return {
            name.removeprefix(_MODULE): Member.of(
                self._loader.get_source(self._environment, name)[0]
            )
            for name in self._loader.list_templates()
            if name.startswith(_MODULE) and "__pycache__" not in name
        }
