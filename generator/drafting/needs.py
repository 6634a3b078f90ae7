"""Drafts the [needs] of one platform's binaries."""

import re
from collections.abc import Collection, Sequence
from posixpath import basename

from msgspec.structs import replace

from generator.analysis.drivers import hosts_name
from generator.analysis.loader import is_apples_by_rpath
from generator.archives.inputs import Input
from generator.base.errors import some
from generator.base.globs import fits
from generator.base.progress import log
from generator.drafting.known import DEBUG_RUNTIME, driver_need, known_need
from generator.drafting.roles import Roles
from generator.drafting.rules import glob_for
from generator.drafting.suppliers import conda_suppliers, system_packages
from generator.model.platforms import Platform
from generator.model.system import MSVC_RUNTIME, name_pattern
from generator.recipe.model import Need
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk

_ALWAYS_DECLARED = f"{MSVC_RUNTIME} libatomic.so.1"
_FAMILY = re.compile(r"lib(icu|Qt\d)|Qt\d|(lib)?[A-Za-z][A-Za-z0-9]{2,}[-_](?=[A-Za-z])")


def draft_needs(
    sdk: Sdk, always_loaded: Collection[Library], cuda: str, sources: Sequence[Input], floor: str
) -> dict[str, Need]:
    """A need for each outside library. `always_loaded` are the binaries that are no plugins.

    `floor` is the oldest release of glibc or macOS that the recipe is to claim.
    """
    platform, users = sdk.contents.platform, _outside_libraries(sdk, always_loaded)
    stated = conda_suppliers(users.keys() - filter(driver_need, users), sources, platform, floor)
    from_system = system_packages(sources)
    answers: dict[str, Need | None] = {}
    for_host: dict[str, Need] = {}
    for name, user in sorted(users.items()):
        need = _usual_need(name, cuda, platform)
        if name in stated:  # A conda package knows best which release it was built against.
            answers[name] = replace(need, conda=stated[name], host="")
        elif driver_need(name) or (need.conda and not need.host):
            answers[name] = driver_need(name) or need
        elif user not in always_loaded:
            answers[name] = Need(conda=need.conda, optional=True)
        elif from_system or need.host:
            for_host[name] = replace(need, host=from_system or need.host)
        else:
            answers[name] = None
    _say_what_is_optional({name: users[name] for name in answers if _is_optional(answers[name])})
    return _by_family(answers, users) | _one_question(for_host, platform)


def _by_family(answers: dict[str, Need | None], users: dict[str, Library]) -> dict[str, Need]:
    """Libraries that are named alike and have one answer, or none, share a table."""
    families: dict[str, list[str]] = {}
    for name in answers:
        families.setdefault(_family(name), []).append(name)
    needs = {}
    for glob, names in families.items():
        first = names[0]
        if len(names) > 1 and all(answers[name] == answers[first] for name in names):
            user_name = basename(users[first].file)
            question = f"{user_name} needs {some(names)}, which the SDK does not hold."
            need = answers[first] or Need(undecided=f"{question} Who supplies them?")
            # What is bundled is named exactly, so that no more is downloaded.
            needs["{" + ",".join(names) + "}" if need.is_bundled else glob] = need
            continue
        for name in names:
            user_name = basename(users[name].file)
            question = f"{user_name} needs it, and the SDK does not hold it. Who supplies it?"
            needs[name] = answers[name] or Need(undecided=question)
    return needs


def _one_question(usual: dict[str, Need], platform: Platform) -> dict[str, Need]:
    """For the libraries that are usually left to the host, which only a person may decide."""
    if not usual:
        return {}
    hosts = " and ".join(dict.fromkeys(need.host for need in usual.values()))
    question = f"Must users install this themselves? Then write: host = '{hosts}'."
    if platform.conda_libraries:
        question += " To have wheels bundle a library, give it a table with only conda = 'PACKAGE'."
    packages = {need.conda for need in usual.values()}
    key = "{" + ",".join(usual) + "}" if len(usual) > 1 else next(iter(usual))
    return {key: Need(conda=packages.pop() if len(packages) == 1 else "", undecided=question)}


def forgotten_links(sdk: Sdk, roles: Roles) -> dict[str, Need]:
    """A need for each library of the SDK whose symbols a public one uses without linking it.

    If several have the symbols, the SDK chooses at run time. Then their user is made a plugin.
    """
    users: dict[str, list[str]] = {}
    for user in roles.with_role("library"):
        imports = user.binary.imports()
        # A versioned symbol names its library, and a weak one may stay undefined.
        wanted = {name for name, entry in imports.items() if not (entry.version or entry.weak)}
        linked = sdk.loaded_with([user])
        for other in linked[1:]:
            if wanted:
                wanted -= other.binary.exports()
        if not wanted:
            continue
        unlinked = [other for other in sdk.libraries if other not in linked]
        offers = {other: wanted & other.binary.exports() for other in unlinked}
        offered = [symbol for symbols in offers.values() for symbol in symbols]
        if len(offered) > len(set(offered)):
            roles.roles[user] = "plugin"
            continue
        for other, symbols in offers.items():
            if symbols and not other.is_program and roles.roles.get(other) != "plugin":
                users.setdefault(other.names[0], []).append(user.file_names[0])
    return {name: Need(linked_by=glob_for("", linkers)) for name, linkers in users.items()}


def _usual_need(name: str, cuda: str, platform: Platform) -> Need:
    need = known_need(name, cuda) or Need()
    if need.conda and not platform.conda_libraries:
        return Need(host=need.host or f"the system package that has {name}")
    return need


def _is_optional(need: Need | None) -> bool:
    return need is not None and need.optional


def _say_what_is_optional(users: dict[str, Library]) -> None:
    if users:
        plugins = sorted({basename(user.file) for user in users.values()})
        log.info(
            "Note: only plugins, such as %s, need %s. As in the vendor's files, those plugins "
            "will load only on a machine that has these.",
            some(plugins, 2),
            some(users, 12),
        )


def _family(name: str) -> str:
    """A glob for the libraries that seem to come with this one, as libabsl_* do."""
    found = _FAMILY.match(name)
    return f"{found[0]}*" if found else name


def _outside_libraries(sdk: Sdk, always_loaded: Collection[Library]) -> dict[str, Library]:
    """Each library that neither the SDK nor the system holds, with the user that matters most."""
    users = {}
    for user in sorted(sdk.libraries, key=always_loaded.__contains__):
        for name in sdk.outside_needs_of(user):
            supplied = sdk.contents.system.match(name) or name_pattern(_ALWAYS_DECLARED).match(name)
            if fits(name.lower(), DEBUG_RUNTIME):  # It only looks like the one that is supplied.
                supplied = None
            is_apples = name.startswith("@rpath/") and is_apples_by_rpath(name, user.binary)
            if not (supplied or is_apples):
                users[hosts_name(basename(name))] = user
    return users
