"""Finds and renders templates, a user's own before the shipped ones."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from generator.archives.tree import Member, Tree
from generator.base import resources
from generator.base.errors import UsageError
from generator.templating.quoting import FILTERS

if TYPE_CHECKING:
    import jinja2

_MODULE = "wheel/module/"


class Templates:
    """A file in `folder` replaces the shipped template of the same path.

    Jinja is imported on first use, so that a build of conda packages does not wait for it.
    """

    def __init__(self, folder: str | Path | None = None) -> None:
        self._folders = [resources.TEMPLATES]
        if folder:
            if not Path(folder).is_dir():
                raise UsageError(
                    f"{folder}: there is no such folder of templates. Correct the path."
                )
            self._folders.insert(0, Path(folder))

    def render(self, name: str, /, **context: object) -> str:
        """The text of the template NAME.j2."""
        import jinja2

        try:
            return self._environment.get_template(f"{name}.j2").render(context)
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise UsageError(f"the template {name}.j2{line}: {error}. Correct it.") from error

    def file(self, name: str, /, **context: object) -> Member:
        """The same as a file, tidied as its suffix asks. A script is executable."""
        text = self.render(name, **context)
        if name.endswith(".yaml"):  # A key that no cell has leaves only its indentation.
            text = re.sub(r"(?m)^ +\n", "", text)
        elif name.endswith(".bat"):
            text = text.replace("\n", "\r\n")
        return Member.of(text, executable=text.startswith("#!"))

    def module(self) -> Tree:
        """The wheel's Python module, which is the same for every SDK."""
        return dict(self._module)

    @cached_property
    def _module(self) -> Tree:
        files = {}
        for name in self._loader.list_templates():
            if name.startswith(_MODULE) and "__pycache__" not in name:
                text, _, _ = self._loader.get_source(self._environment, name)
                files[name.removeprefix(_MODULE)] = Member.of(text)
        return files

    @cached_property
    def _loader(self) -> "jinja2.BaseLoader":
        import jinja2

        return jinja2.FileSystemLoader(self._folders, encoding="utf-8-sig")

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2

        shipped = jinja2.PrefixLoader({"shipped": jinja2.FileSystemLoader(resources.TEMPLATES)})
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([self._loader, shipped]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        environment.filters |= FILTERS
        return environment
