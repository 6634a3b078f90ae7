"""The other software in a package: each source, but for the SDK's own, that says what it is."""

import re
from collections.abc import Iterable, Mapping
from posixpath import basename

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.tree import follow
from generator.base.progress import log
from generator.model.names import joined_licenses
from generator.model.plan import FileRule, Plan
from generator.sdk.about import About, about
from generator.sdk.file_kinds import is_license
from generator.vendoring.choosing.picks import Pick

_LICENSE_FOLDER = re.compile(r"(info|share|[^/]+\.dist-info)/licenses/")


class Component(Struct, frozen=True):
    opened: Input
    about: About

    @property
    def license(self) -> str:
        """A recipe's author has never seen a bundled package, so none may go unmentioned."""
        if self.opened.source.libraries and self.about.license_as_stated:
            return self.about.license or f"LicenseRef-{self.about.name}"
        return self.about.license


def components_of(plan: Plan, inputs: Mapping[str, Input], picks: list[Pick]) -> list[Component]:
    """Those that files are taken from. A -dev package is no other software than its twin."""
    names = [source.name for source in plan.sources]
    if len(names) < 2:
        return []
    own_name = about(inputs["sdk" if "sdk" in names else names[0]].archive).name
    used = {pick.opened.place_of(pick.path).source for pick in picks if pick.rule.role != "license"}
    stated = [
        Component(inputs[name], about(inputs[name].archive)) for name in names if name in used
    ]
    return [one for one in stated if one.about.name not in ("", own_name)]


def license_of(plan: Plan, components: Iterable[Component]) -> str:
    return joined_licenses(plan.license, *(one.license for one in components))


def with_license_texts(
    licenses: dict[str, Pick], components: Iterable[Component], taken: Iterable[str]
) -> dict[str, Pick]:
    """The licences that rules pick, and those of each component. `taken` names are the recipe's."""
    licenses = dict(licenses)
    picked = {pick.member for pick in licenses.values()}
    names = {name.casefold() for name in (*licenses, *taken)}
    for component in components:
        opened, own_folder = component.opened, component.about.name
        paths = list(filter(_LICENSE_FOLDER.match, opened.paths))
        paths = paths or list(filter(is_license, opened.paths))
        if not paths and opened.source.libraries:
            log.warning("%s has no licence text. Add one with `license_files`", opened.label)
        for chain in filter(None, (follow(opened.tree, path) for path in paths)):
            path, member = chain[0], opened.tree[chain[-1]]
            name = path.partition("/licenses/")[2] or basename(path)
            if not path.startswith("share/licenses/"):  # Where each has its own folder already.
                name = f"{own_folder}/{name}"
            if name.casefold() in names:
                name = f"{own_folder}/{path}"
            if member not in picked:
                names.add(name.casefold())
                rule = FileRule(path, "license", opened.source.name)
                licenses[name] = Pick(rule, opened, chain, member)
    return licenses
