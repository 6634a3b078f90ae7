"""Fills in a cell's placeholders, and checks what types alone cannot."""

import keyword
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from generator.base.errors import UsageError, did_you_mean
from generator.base.globs import alternatives
from generator.base.secrets import http_url, is_remote
from generator.model.addresses import source_url, tidy_conda_location
from generator.model.plan import Source
from generator.model.platforms import PLATFORMS
from generator.recipe.matrix import PLACEHOLDER, Cell
from generator.recipe.model import Layer, SourceSpec
from generator.recipe.target import Target

_VERSION = re.compile(r"N(\.N)*((a|b|rc)N)?(\.postN)?(\.devN)?".replace("N", "(0|[1-9][0-9]*)"))
_LONGEST_CONDA_FIELD = 64
_ONE_LINE = re.compile(r"[^\x00-\x1f\x7f\x85\u2028\u2029]*")


def settings_of(cell: Cell) -> Layer:
    tables = cell.merged()
    values = {
        "version": tables.get("package", {}).get("version", ""),
        "variant": cell.variant,
        "platform": cell.platform,
        "so": PLATFORMS[cell.platform].library_suffix,
        "machine": PLATFORMS[cell.platform].machine,
        "lbrace": "{",
        "cuda": tables.get("cuda", ""),
    }
    values |= tables.get("values", {})
    first = min(tables.get("sources", ()), key=lambda name: name != "sdk", default="")
    tables["files"] = [{"source": first, **rule} for rule in tables.get("files", ())]
    for key in {"sources", "files", "needs", "test"} & tables.keys():
        tables[key] = _filled(tables[key], values, cell)
    needs = tables.get("needs", {}).items()
    tables["needs"] = {name: need for glob, need in needs for name in alternatives(glob)}
    settings = msgspec.convert(tables, Layer)
    for fault in (*package_faults(settings), *_rule_faults(settings), *_need_faults(settings)):
        raise cell.recipe.error(f"{fault} (in {cell.variant} on {cell.platform})")
    return settings


def source_of(cell: Cell, name: str, spec: SourceSpec, override: str | None) -> Source:
    """An override is a path or a URL from the command line."""
    kinds = [kind for kind in ("url", "path", "pypi", "conda") if getattr(spec, kind)]
    if len(kinds) != 1 or not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise cell.recipe.error(
            f"[sources.{name}] needs a plain name and exactly one of url, path, pypi and conda."
        )
    fields: dict[str, Any] = {"kind": kinds[0], "location": getattr(spec, kinds[0])}
    if override is not None:
        url = source_url(override)
        location = url or str(_local(override, Path.cwd()))
        fields = {"kind": "url" if url else "path", "location": location, "override": True}
    elif spec.path:
        if is_remote(spec.path):
            raise cell.recipe.error(f"[sources.{name}] has an address as its `path`. Use `url`.")
        base = Path.cwd() if cell.recipe.shipped else cell.recipe.path.parent
        fields["location"] = str(_local(spec.path, base))
    elif spec.url:
        fields["location"] = _checked_address(cell, name, spec.url, http_url)
        fields["mirrors"] = tuple(_checked_address(cell, name, m, http_url) for m in spec.mirrors)
    elif spec.conda:
        fields["location"] = _checked_address(cell, name, spec.conda, tidy_conda_location)
        fields["tag"] = spec.tag or cell.platform
    elif re.fullmatch(r"[\w.]+-[\w.]+-[\w.]+", spec.tag) and re.fullmatch(
        r"\w[\w.-]*==[\w.+!]+", spec.pypi
    ):
        fields["tag"] = spec.tag
    else:
        raise cell.recipe.error(
            f'[sources.{name}] needs pypi = "name==version" and a tag such as '
            '"cp310-cp310-manylinux1_x86_64".'
        )
    return Source(name, root=spec.root, hint=spec.hint, expect=spec.expect, **fields)


def _checked_address(cell: Cell, name: str, text: str, tidy: Callable[[str], str | None]) -> str:
    """An address of the source `name`, as `tidy` spells it. An error names the recipe."""
    try:
        address = tidy(text)
    except UsageError as error:
        raise cell.recipe.error(f"[sources.{name}] {error}") from None
    if address is None:
        raise cell.recipe.error(f"[sources.{name}] has a url that is not HTTP. Use `path`.")
    return address


def check_target(target: Target) -> None:
    module = target.module
    if not module.isidentifier() or keyword.iskeyword(module) or module in sys.stdlib_module_names:
        raise target.recipe.error(
            f"Python could not import a module named {module}. Rename the package."
        )
    for text in (
        target.package.name,
        target.dev_package,
        target.package.version,
        target.build_string,
    ):
        if len(text) > _LONGEST_CONDA_FIELD:
            raise target.recipe.error(
                f"{text} is longer than conda's limit of {_LONGEST_CONDA_FIELD}. Shorten it."
            )
    for path in target.license_files.values():
        if not path.is_file():
            raise target.recipe.error(
                f"the licence file {path} is missing. Correct `license_files`."
            )


def _local(location: str, base: Path) -> Path:
    if location.startswith("file://"):
        from urllib.request import url2pathname

        location = url2pathname(urlsplit(location).path)
    return (base / Path(location).expanduser()).resolve()


def _filled(value: Any, values: dict[str, str], cell: Cell, depth: int = 0) -> Any:
    if isinstance(value, dict):
        return {_filled(k, values, cell): _filled(v, values, cell) for k, v in value.items()}
    if isinstance(value, list):
        return [_filled(item, values, cell) for item in value]
    if not isinstance(value, str):
        return value

    def fill(found: re.Match[str]) -> str:
        if found[1] not in values:
            raise cell.recipe.error(
                f"{found[0]} has no value in {cell.variant} on {cell.platform}. "
                + did_you_mean(found[1], values)
            )
        if depth > 8:
            raise cell.recipe.error(f"the value {found[0]} refers to itself. Break the cycle.")
        return str(_filled(values[found[1]], values, cell, depth + 1))

    return PLACEHOLDER.sub(fill, value)


def package_faults(settings: Layer) -> Iterator[str]:
    package = settings.package
    if not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", package.name):
        yield f"package.name is {package.name!r}. Use lower-case letters, digits, - and _."
    if not _VERSION.fullmatch(package.version):
        yield f'package.version is {package.version!r}. Write it like "1.2.0" or "2.13rc0".'
    if not _is_spdx(package.license):
        yield (
            f"package.license is {package.license!r}. Use an SPDX expression, such as "
            '"Apache-2.0" or "LicenseRef-Proprietary".'
        )
    lines = (
        package.homepage,
        *package.license_files,
        *package.defines,
        *settings.wheel.depends,
        *settings.conda.depends,
    )
    for text in lines:
        if not _ONE_LINE.fullmatch(text):
            yield f"{text!r} must be one line."


def _is_spdx(expression: str) -> bool:
    from packaging.licenses import canonicalize_license_expression

    try:
        return canonicalize_license_expression(expression).lower() == expression.lower()
    except ValueError:
        return False


def _rule_faults(settings: Layer) -> Iterator[str]:
    if not settings.sources or not settings.files:
        yield "a recipe needs a source and a [[files]] rule. `init` drafts them."
    for rule in settings.files:
        if rule.source not in settings.sources:
            hint = did_you_mean(rule.source, settings.sources)
            yield f"no source is named {rule.source!r}. {hint}"
        if not _stays_inside(rule.to):
            yield f"to = {rule.to!r} must be a plain relative folder, such as plugins/gpu."
        if rule.unmodified and rule.clear_execstack:
            yield f"{rule.match} cannot be both `unmodified` and `clear_execstack`. Choose one."


def _need_faults(settings: Layer) -> Iterator[str]:
    for library, need in settings.needs.items():
        table = f'[needs."{library}"]'
        if not any((need.recipe, need.conda, need.pypi, need.host, need.linked_by, need.undecided)):
            yield f"{table} names no supplier. Give `recipe`, `conda`, `pypi` or `host`."
        if need.pypi and not (need.folder and _stays_inside(need.folder)):
            yield f"{table} needs `folder`: where the library is, under site-packages."
        if need.linked_by and "*" in library:
            yield f"{table} has `linked_by`, so it must be the library's exact name."
        if not _ONE_LINE.fullmatch(library + need.conda + need.pypi):
            yield f"{table} must have its name and its requirements on one line."
    for requirement in (*settings.conda.depends, *(n.conda for n in settings.needs.values())):
        if not re.fullmatch(r"([\w.-]+[\w\s.*+,|<>=!~]*)?", requirement):
            yield 'write each conda requirement like "name >=1.2", with no channel.'
    for requirement in (*settings.wheel.depends, *(n.pypi for n in settings.needs.values())):
        if requirement and not _is_requirement(requirement):
            yield f'{requirement!r} is not a pip requirement. Write it like "name>=1.2".'


def _is_requirement(text: str) -> bool:
    from packaging.requirements import Requirement

    try:
        return Requirement(text).url is None
    except ValueError:
        return False


def _stays_inside(folder: str) -> bool:
    return not folder or not ({"", ".", ".."} & set(folder.split("/")) or "\\" in folder)
