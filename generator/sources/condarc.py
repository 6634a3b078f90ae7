"""Finds, reads and merges the user's conda settings by conda's own rules."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from generator.base.errors import SdkpackError

_FLAG = re.compile(r"\s#!?(?P<flag>final|top|bottom)\s*$")
_NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class _Entry:
    """One value, as one file or environment variable gives it."""

    origin: str  # For messages.
    value: "str | list[_Entry] | dict[str, _Entry]"
    flag: str = ""  # From a comment: `#!final`, `#!top` or `#!bottom`.


class Setting:
    """One setting, merged from every place that gives it. A later place wins."""

    def __init__(self, name: str, entries: list[_Entry]) -> None:
        self._name = name
        self._entries = []
        for entry in entries:
            self._entries.append(entry)
            if entry.flag == "final":
                break

    def __bool__(self) -> bool:
        return bool(self._entries)

    def text(self) -> str:
        """The winning value, with environment variables filled in. Empty if there is none."""
        text = ""
        for entry in self._entries:
            if not isinstance(entry.value, str):
                raise self.error("must be one line of text", entry)
            text = entry.value
        return os.path.expandvars(text)

    def items(self) -> list[str]:
        """The lists joined, the winning place's first, but for items marked top or bottom."""
        items: list[_Entry] = []
        top: list[_Entry] = []
        for entry in self._entries:
            if not isinstance(entry.value, list):
                raise self.error("must be a list", entry)
            items = entry.value + items
            top += [item for item in entry.value if item.flag == "top"]
        bottom = self._texts([item for item in items if item.flag == "bottom"])
        return [text for text in self._texts(top + items) if text not in bottom] + bottom

    def table(self) -> dict[str, "Setting"]:
        """The mappings merged key by key."""
        entries_by_key: dict[str, list[_Entry]] = {}
        for entry in self._entries:
            if not isinstance(entry.value, dict):
                raise self.error("must be a mapping of names to values", entry)
            for key, inner in entry.value.items():
                entries_by_key.setdefault(key, []).append(inner)
        table = {}
        for key, entries in entries_by_key.items():
            # Within a mapping, a final key replaces even what came before it.
            final = next((entry for entry in entries if entry.flag == "final"), None)
            table[key] = Setting(f"{self._name}.{key}", [final] if final else entries)
        return table

    def error(self, fault: str, entry: _Entry | None = None) -> SdkpackError:
        """An error that names the setting and where it was given."""
        origin = (entry or self._entries[-1]).origin
        return SdkpackError(f"{origin}: conda's setting {self._name} {fault}. Correct it there.")

    def _texts(self, items: list[_Entry]) -> list[str]:
        return list(dict.fromkeys(Setting(self._name, [item]).text() for item in items))


class CondaSettings:
    """The settings in every file of conda's search path, and in CONDA_* variables."""

    def __init__(self) -> None:
        self.root = _conda_root()
        self._files = [_read(path) for path in dict.fromkeys(_settings_files(self.root))]

    def get(self, name: str, *, is_list: bool = False) -> Setting:
        """`is_list` says that the setting's environment variable has commas between items."""
        entries = [file[name] for file in self._files if name in file]
        variable = f"CONDA_{name.upper()}"
        if text := os.environ.get(variable, "").partition("!important")[0].strip():
            items = [_Entry(variable, item.strip()) for item in text.split(",") if item.strip()]
            entries.append(_Entry(variable, items if is_list else text))
        return Setting(name, entries)


def _conda_root() -> str:
    """Where conda is installed. It sets CONDA_ROOT only for itself, so we look for its program."""
    if root := os.environ.get("CONDA_ROOT"):
        return root
    if program := os.environ.get("CONDA_EXE") or shutil.which("conda"):
        return str(Path(program).resolve().parent.parent)  # ROOT/bin/conda, ROOT/condabin/conda
    return os.environ.get("MAMBA_ROOT_PREFIX", "")


def _search_path(root: str) -> Iterator[Path]:
    """The files and folders that conda reads, from the weakest to the strongest."""
    system = ["C:/ProgramData/conda"] if os.name == "nt" else ["/etc/conda", "/var/lib/conda"]
    xdg_home = os.environ.get("XDG_CONFIG_HOME")
    xdg = f"{xdg_home}/conda" if xdg_home else ""
    for folder in (*system, root, xdg, "~/.config/conda", "~/.conda"):
        yield from _places_in(folder)
    yield Path("~/.condarc")
    yield from _places_in(os.environ.get("CONDA_PREFIX") or root)
    if chosen := os.environ.get("CONDARC"):
        yield Path(chosen)


def _places_in(folder: str) -> list[Path]:
    if not folder:
        return []
    return [Path(folder, name) for name in (".condarc", "condarc", "condarc.d")]


def _settings_files(root: str) -> Iterator[Path]:
    for place in _search_path(root):
        # Unlike pathlib, os.path does not fail where the home is missing or closed to this user.
        path = Path(os.path.expanduser(place))  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113
            yield path
        elif os.path.isdir(path):  # noqa: PTH112
            for file in sorted(path.iterdir()):
                if file.suffix in (".yml", ".yaml") and file.is_file():
                    yield file


def _read(path: Path) -> dict[str, _Entry]:
    """A file's settings. conda skips a broken file, but that could make a private name public."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        document = yaml.compose(text, yaml.SafeLoader)
        if document is None or document.tag == _NULL:
            return {}
        settings = _value_of(document, str(path), text.split("\n"))
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise SdkpackError(f"{place}: this is not valid YAML. Correct the file.") from None
    if not isinstance(settings, dict):
        raise SdkpackError(f"{path}: conda's settings must be `name: value` lines. Correct it.")
    return settings


def _value_of(
    node: yaml.Node, origin: str, lines: list[str]
) -> str | list[_Entry] | dict[str, _Entry]:
    """A YAML value, with the flag that ends the line of each of its keys or items."""

    def entry(value: yaml.Node, line_number: int) -> _Entry:
        comment = _FLAG.search(lines[line_number]) if line_number < len(lines) else None
        return _Entry(origin, _value_of(value, origin, lines), comment["flag"] if comment else "")

    if isinstance(node, yaml.SequenceNode):
        if node.flow_style:  # After [a, b], a comment belongs to the key.
            return [_Entry(origin, _value_of(item, origin, lines)) for item in node.value]
        return [entry(item, item.start_mark.line) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        yaml.SafeLoader("").flatten_mapping(node)  # Applies `<<: *anchor`.
        return {
            str(key.value): entry(value, key.start_mark.line)
            for key, value in node.value
            if value.tag != _NULL
        }
    return str(node.value)
