"""Checks what the types of a recipe's keys cannot."""

import keyword
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from generator.base.errors import did_you_mean
from generator.model.names import GPU_PRIORITY, normal_version, spdx_form
from generator.model.plan import DEV_PART, Format
from generator.recipe.conda_specs import is_conda_requirement
from generator.recipe.model import Layer, Need, PackageSpec, PartSpec
from generator.recipe.names import PackageNames

_LONGEST_CONDA_FIELD = 64
_ENVIRONMENT_FOLDER = re.compile(r"^\.\./\.\./(\.\./lib(64)?|Library)(?=/|$)")
_LINE_BREAK_OR_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def settings_faults(settings: Layer) -> Iterator[str]:
    """What is wrong with a cell's merged settings."""
    for fault in package_faults(settings.package):
        yield f"package.{fault}"
    yield from _line_faults(settings)
    yield from _merge_faults(settings)
    yield from _rule_faults(settings)
    yield from _part_faults(settings)
    for library, need in settings.needs.items():
        yield from _need_faults(library, need)
    yield from _requirement_faults(settings)
    yield from _path_faults(settings)


def package_faults(package: PackageSpec) -> Iterator[str]:
    """What is wrong with its name, version and licence. Each message starts with the key."""
    if not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", package.name):
        yield f"name is {package.name!r}. Use lower-case letters, digits, - and _."
    if not package.version or normal_version(package.version) != package.version:
        normal = normal_version(package.version)
        advice = f'as "{normal}"' if normal else 'like "1.2.0" or "2.13rc0"'
        yield f"version is {package.version!r}. Write it {advice}."
    if not package.license or spdx_form(package.license).lower() != package.license.lower():
        yield (
            f"license is {package.license!r}. Use an SPDX expression, such as "
            '"Apache-2.0" or "LicenseRef-Proprietary".'
        )


def name_faults(names: PackageNames) -> Iterator[str]:
    """What Python or conda would refuse in the names that a cell's packages get."""
    module = names.module
    if not module.isidentifier() or keyword.iskeyword(module) or module in sys.stdlib_module_names:
        yield f"Python could not import a module named {module}. Rename the package."
    conda_names = [one.conda_name for one in names.packages(Format.CONDA)]
    for text in (*conda_names, names.package.version, names.build_string):
        if len(text) > _LONGEST_CONDA_FIELD:
            yield f"{text} is longer than conda's limit of {_LONGEST_CONDA_FIELD}. Shorten it."
    if names.builds >= GPU_PRIORITY:
        yield (
            f"its `build` and those of the recipes that it needs add up to {names.builds}, and "
            f"must stay under {GPU_PRIORITY}. Move one to a new version."
        )


def _part_faults(settings: Layer) -> Iterator[str]:
    parts = settings.parts
    named = {"test.part": settings.test.part if settings.test else ""}
    named |= {f'needs."{library}".part': need.part for library, need in settings.needs.items()}
    for name, part in parts.items():
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
            yield f"the part {name!r} needs a name of lower-case letters, digits and hyphens."
        if not part.match and name != DEV_PART:
            yield f"[parts.{name}] has no files. Give it `match`."
        if part.always and part.requires:
            yield f"[parts.{name}] is always installed, so it cannot have `requires`."
        named |= {f"parts.{name}.requires[{at}]": one for at, one in enumerate(part.requires, 1)}
    test = settings.test
    if (
        test
        and test.source
        and test.part not in ("", DEV_PART)
        and (DEV_PART in parts or settings.conda.split)
    ):
        reached = list(parts.get(DEV_PART, PartSpec()).requires)
        for name in reached:  # The list grows as it is walked.
            reached += set(parts.get(name, PartSpec()).requires).difference(reached)
        if test.part not in reached:
            yield (
                f"test.source needs the headers and the part {test.part}. "
                f'Give [parts.dev] requires = ["{test.part}"].'
            )
    for key, name in named.items():
        if name and name not in parts:
            yield f"{key} is {name!r}, which is no part. {did_you_mean(name, parts)}"
    try:
        TopologicalSorter({name: part.requires for name, part in parts.items()}).prepare()
    except CycleError as cycle:
        yield f"parts require each other in a cycle: {' -> '.join(cycle.args[1])}. Join them."


def _line_faults(settings: Layer) -> Iterator[str]:
    """These go into line-based metadata, where a second line would be read as another field."""
    package = settings.package
    texts = [package.homepage, *package.license_files, *package.defines]
    texts += [*settings.conda.replaced, *settings.env.values()]
    texts += settings.wheel.depends + settings.conda.depends
    for library, need in settings.needs.items():
        texts += [library, need.conda, need.pypi]
    for text in texts:
        if _LINE_BREAK_OR_CONTROL.search(text):
            yield f"{text!r} must be one line."


def _merge_faults(settings: Layer) -> Iterator[str]:
    whole = [name for name, source in settings.sources.items() if not source.merge_into]
    for name, source in settings.sources.items():
        if not (other := source.merge_into):
            continue
        if other not in whole:
            yield f"sources.{name} cannot be merged into {other!r}. {did_you_mean(other, whole)}"
        elif settings.sources[other].only not in (None, source.only):
            yield f"sources.{name} needs the same `only` as {other}, which it is merged into."
        if source.layout == "tree" or source.prefix:
            yield f"sources.{name} has the `layout` and `prefix` of {other}. Remove its own."
        if any(rule.source == name for rule in settings.files):
            yield f'a rule reads from {name}, which is merged. Give it source = "{other}".'


def _rule_faults(settings: Layer) -> Iterator[str]:
    has_tree = any(source.layout == "tree" for source in settings.sources.values())
    if not settings.sources or not (settings.files or has_tree):
        yield "a recipe needs a source and a [[files]] rule. `init` drafts them."
    for rule in settings.files:
        if rule.source not in settings.sources:
            hint = did_you_mean(rule.source, settings.sources)
            yield f"no source is named {rule.source!r}. {hint}"
        if rule.to and not _is_plain_folder(rule.to):
            yield f"to = {rule.to!r} must be a plain relative folder, such as plugins/gpu."
        for folder in rule.include:
            if not _is_plain_folder(folder):
                yield f"include = {folder!r} must be a plain relative folder, such as api/include."
        for key in rule.edit_keys if rule.unmodified else ():
            yield f"{rule.match} cannot be both `unmodified` and `{key}`. Choose one."


def _need_faults(library: str, need: Need) -> Iterator[str]:
    table = f'[needs."{library}"]'
    has_supplier = any((need.recipe, need.conda, need.pypi, need.host))
    if not (has_supplier or need.optional or need.linked_by or need.undecided):
        yield f"{table} names no supplier. Give `recipe`, `conda`, `pypi` or `host`."
    if need.pypi and not _is_plain_folder(_ENVIRONMENT_FOLDER.sub("_", need.folder)):
        yield (
            f"{table} needs `folder`: where the library is, under site-packages. For the "
            "environment's own lib, write ../../../lib, or on Windows ../../Library/bin."
        )
    for key in ("linked_by", "bundle"):
        if getattr(need, key) and "*" in library:
            yield f"{table} has `{key}`, so it must be the library's exact name."
    if need.bundle and not need.is_bundled:
        yield f"{table} has `bundle`, so `conda` must be its only supplier."


def _requirement_faults(settings: Layer) -> Iterator[str]:
    needs = settings.needs.values()
    for text in [*settings.conda.depends, *(need.conda for need in needs)]:
        if "::" in text or "/" in text:  # Not quoted, since a channel's address may hold a token.
            yield 'write each conda requirement like "name >=1.2", with no channel.'
        elif text and not is_conda_requirement(text):
            yield f'{text!r} is not a conda requirement. Write it like "name >=1.2,<2".'
    for text in [*settings.wheel.depends, *(need.pypi for need in needs)]:
        if text and not _is_pip_requirement(text):
            yield f'{text!r} is not a pip requirement. Write it like "name>=1.2".'


def _path_faults(settings: Layer) -> Iterator[str]:
    for name, value in settings.env.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield f"[env] cannot set {name!r}. Use letters, digits and _."
        if name.upper() in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"):
            yield f"[env] would replace the user's {name}. Use the role `program`, or `opened_by`."
        if '"' in value:
            yield f"env.{name} holds a double quote, which Windows scripts cannot. Remove it."
    for path, baked in settings.baked.items():
        if not (baked.harmless or baked.undecided):
            yield f'[baked."{path}"] needs `harmless`, with the reason.'
    for name, source in settings.sources.items():
        prefixes = [source.prefix] if isinstance(source.prefix, str) else source.prefix
        if source.prefix and not all(re.fullmatch(r"(\w:)?/.*[^/]/?", one) for one in prefixes):
            yield f"sources.{name}.prefix must be an absolute folder, such as /opt/acme."
    if not all(re.fullmatch(r"[a-z0-9_.-]+", name) for name in settings.conda.replaced):
        yield "conda.replaces must be just the name of a conda package."


def _is_pip_requirement(text: str) -> bool:
    from packaging.requirements import Requirement

    try:
        return Requirement(text).url is None
    except ValueError:
        return False


def _is_plain_folder(folder: str) -> bool:
    """Whether it is relative, and stays inside the folder that it starts from."""
    return "\\" not in folder and {"", ".", ".."}.isdisjoint(folder.split("/"))
