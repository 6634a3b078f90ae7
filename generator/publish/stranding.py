"""Finds the packages of a published folder that need a lost one, directly or through others."""

from collections import defaultdict

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.model.plan import Format
from generator.packages.package import open_package
from generator.packages.requirements import may_meet, name_in
from generator.publish.listings import ListedFile
from generator.publish.pins import pins_of
from generator.publish.wheel_names import for_same_machine


def stranded_by(yanked: list[ListedFile], everything: list[ListedFile]) -> list[ListedFile]:
    """Those that are on offer, and that installers could take but for these yanks."""
    needs = _Needs(everything)
    all_yanked = {file for file in everything if file.is_yanked}
    lost_before = needs.lost_with(all_yanked - set(yanked))
    stranded = needs.lost_with(all_yanked) - lost_before - all_yanked
    return [file for file in everything if file in stranded]


def stranded_among(everything: list[ListedFile]) -> set[ListedFile]:
    """Those that are on offer, and need a package that is yanked, or one of ours that is gone."""
    needs = _Needs(everything)
    yanked = {file for file in everything if file.is_yanked}
    return needs.lost_with(yanked | set(filter(needs.lacks_a_pin, everything))) - yanked


class _Needs:
    """Which of a folder's packages need which."""

    def __init__(self, everything: list[ListedFile]) -> None:
        self._suppliers = defaultdict(list)
        self._users = defaultdict(list)
        for file in everything:
            self._suppliers[file.name.project].append(file)
            for requirement in file.listing.requirements(file.path.name):
                self._users[name_in(requirement)].append((file, requirement))

    def lost_with(self, withdrawn: set[ListedFile]) -> set[ListedFile]:
        """Those, and all that cannot be installed without them."""
        lost, pending = set(withdrawn), list(withdrawn)
        while pending:
            gone = pending.pop()
            for user, requirement in self._users[gone.name.project]:
                if user in lost or not _supplies(gone, requirement, user):
                    continue
                if not self._is_met(requirement, user, without=lost):
                    lost.add(user)
                    pending.append(user)
        return lost

    def lacks_a_pin(self, user: ListedFile) -> bool:
        """Only its record tells a requirement on one of ours from one on a public package."""
        requirements = user.listing.requirements(user.path.name)
        unmet = {name_in(one) for one in requirements if not self._is_met(one, user, without=set())}
        if not unmet:
            return False
        try:
            with Scratch() as scratch:
                pins = pins_of(open_package(user.path, scratch, payload=False))
                return any(name_in(pin.name) in unmet for pin in pins)
        except SdkpackError:  # A damaged file is reported as such.
            return False

    def _is_met(self, requirement: str, user: ListedFile, without: set[ListedFile]) -> bool:
        offered = [one for one in self._suppliers[name_in(requirement)] if one not in without]
        offered.sort(key=lambda one: one.name.version not in requirement)  # Matching is slow.
        return any(_supplies(one, requirement, user) for one in offered)


def _supplies(file: ListedFile, requirement: str, user: ListedFile) -> bool:
    if file.name.format != user.name.format or not may_meet(file.name, requirement):
        return False
    if file.name.format == Format.WHEEL:
        return bool(for_same_machine(user.path.name, [file.path.name]))
    subdirs = {file.listing.folder.name, user.listing.folder.name}
    return len(subdirs) == 1 or "noarch" in subdirs
