"""Drafts what a package offers its users, which is what the vendor offers."""

import re
from collections.abc import Iterable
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
    """For the files that no `earlier` rule takes."""
    sdk = _without_files_of(earlier, contents)
    files = sdk.contents.files
    paths = [path for path in sorted(files) if _may_be_offered(path) and follow(files, path)]
    build_files = _own_build_files(files, paths)
    stated = stems_to_link(build_files)
    # A toolchain's libraries and headers are for the programs that it builds.
    offers_only_commands = is_toolchain and not stated

    may_bundle = not (opened.archive.is_system_package or opened.is_conda_package)
    found = commands_of(sdk, paths)
    commands = [path for path in found if not (may_bundle and is_well_known(path, package_name))]
    has_commands = bool(commands) and any(one.is_program for one in sdk.libraries)
    roles = Roles(sdk, package_name, stated, may_bundle=may_bundle, has_commands=has_commands)
    if offers_only_commands:
        roles.roles.clear()
    public = roles.with_role("library")
    if not has_commands and all(is_well_known(one.file, package_name) for one in public):
        commands = found  # It is the SDK of that well-known project, whatever it is to be called.
    if not commands and not roles.roles:  # It has nothing but what is usually a helper.
        commands = [one.file for one in sdk.libraries if one.is_program]
    in_python = python_commands(contents.files, commands, set(files))
    native = [path for path in commands if not is_python_script(path, files[path])]
    links = forgotten_links(sdk, roles)

    rules = list(library_rules(sdk, roles))
    rules += program_rules(sdk, native + in_python)
    rules += license_rules(paths)
    if not offers_only_commands:
        rules += static_rules(contents, paths)
        # With no library to link, headers are a program's own data, as a compiler's are.
        can_be_linked = any(rule.role in ("library", "static") for rule in rules)
        if can_be_linked or not sdk.libraries or "include" in map(dirname, paths):
            rules += header_rules(files, paths, build_files)
    return Offers(sdk, rules, links, _always_loaded(sdk, roles, links), bool(in_python))


def _without_files_of(rules: list[FileRule], contents: PackageContents) -> Sdk:
    taken = re.compile("|".join(glob_pattern(rule.match).pattern for rule in rules), re.DOTALL)
    files = {path: member for path, member in contents.files.items() if not taken.fullmatch(path)}
    binaries = {path: binary for path, binary in contents.binaries.items() if path in files}
    return Sdk(replace(contents, files=files, binaries=binaries))


def _always_loaded(sdk: Sdk, roles: Roles, added_links: Iterable[str]) -> set[Library]:
    programs = [one for one in sdk.libraries if one.is_program and not is_debug_build(one.file)]
    public = [one for one in roles.with_role("library") if one not in roles.on_request]
    added = [one for name in added_links for one in sdk.named(name)]
    return set(sdk.loaded_with([*programs, *public, *added]))


def _may_be_offered(path: str) -> bool:
    return not (is_example(path) or is_debug_build(path) or path.startswith("info/recipe/"))


def _own_build_files(files: Tree, paths: list[str]) -> Tree:
    return {
        path: files[follow(files, path)[-1]]
        for path in paths
        if is_build_file(path) and not is_third_party(path)
    }
