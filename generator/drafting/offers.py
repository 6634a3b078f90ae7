"""Drafts what a package offers its users, which is what the vendor offers."""

import re
from posixpath import dirname

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.archives.inputs import Input
from generator.archives.tree import Tree, follow
from generator.base.globs import glob_pattern
from generator.drafting.commands import commands_of, python_commands
from generator.drafting.headers import header_rules
from generator.drafting.needs import forgotten_links
from generator.drafting.roles import Roles, is_well_known
from generator.drafting.rules import library_rules, license_rules, program_rules, static_rules
from generator.model.plan import FileRule
from generator.recipe.model import Need
from generator.sdk.build_files import stems_to_link
from generator.sdk.file_kinds import is_build_file, is_debug_build, is_example, is_third_party
from generator.sdk.library import Library
from generator.sdk.python_commands import is_python_script
from generator.sdk.sdk import Sdk


class Offers(Struct, frozen=True):
    sdk: Sdk  # Without the binaries that are left out.
    rules: list[FileRule]
    forgotten_links: dict[str, Need]
    always_loaded: set[Library]  # The programs and the public libraries, with all that they link.
    runs_python: bool  # Some of its commands are Python code.


def draft_offers(
    contents: PackageContents,
    earlier: list[FileRule],
    opened: Input,
    package_name: str,
    *,
    is_toolchain: bool,
) -> Offers:
    """For the files that no `earlier` rule takes. A toolchain offers only its commands."""
    taken = re.compile("|".join(glob_pattern(rule.match).pattern for rule in earlier), re.DOTALL)
    files = {path: member for path, member in contents.files.items() if not taken.fullmatch(path)}
    binaries = {path: binary for path, binary in contents.binaries.items() if path in files}
    sdk = Sdk(replace(contents, files=files, binaries=binaries))
    paths = [path for path in sorted(files) if _may_be_offered(path) and follow(files, path)]
    build_files = _own_build_files(files, paths)

    may_bundle = not (opened.archive.is_system_package or opened.is_conda_package)
    found = commands_of(sdk, paths)
    own = [path for path in found if not (may_bundle and is_well_known(path, package_name))]
    has_commands = bool(own) and any(one.is_program for one in sdk.libraries)
    stated = stems_to_link(build_files)
    roles = Roles(sdk, package_name, stated, may_bundle=may_bundle, has_commands=has_commands)
    if is_toolchain:
        roles.roles.clear()
    elif all(is_well_known(one.file, package_name) for one in roles.with_role("library")):
        own = found if not has_commands else own  # It is the SDK of one of those.
    links = forgotten_links(sdk, roles)

    in_python = python_commands(contents.files, own, set(files))
    commands = [path for path in own if not is_python_script(path, files[path])] + in_python
    if not commands and not roles.roles:  # It has nothing but what is usually a helper.
        commands = [one.file for one in sdk.libraries if one.is_program]
    rules = [*library_rules(sdk, roles), *program_rules(sdk, commands), *license_rules(paths)]
    if not is_toolchain:
        rules += static_rules(contents, paths)
        # With no library to link, headers are a program's own data, as a compiler's are.
        can_be_linked = any(rule.role in ("library", "static") for rule in rules)
        if can_be_linked or not sdk.libraries or "include" in map(dirname, paths):
            rules += header_rules(files, paths, build_files)

    programs = [one for one in sdk.libraries if one.is_program and not is_debug_build(one.file)]
    public = [one for one in roles.with_role("library") if one not in roles.on_request]
    added = [one for name in links for one in sdk.named(name)]
    always_loaded = set(sdk.loaded_with([*programs, *public, *added]))
    return Offers(sdk, rules, links, always_loaded, runs_python=bool(in_python))


def _may_be_offered(path: str) -> bool:
    return not (is_example(path) or is_debug_build(path) or path.startswith("info/recipe/"))


def _own_build_files(files: Tree, paths: list[str]) -> Tree:
    return {
        path: files[follow(files, path)[-1]]
        for path in paths
        if is_build_file(path) and not is_third_party(path)
    }
