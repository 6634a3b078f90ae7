"""Finds the packages of a published folder that need a yanked one, directly or through others."""

from collections import defaultdict

from generator.model.plan import Format
from generator.packages.requirements import may_meet, name_in
from generator.publish.listings import ListedFile
from generator.publish.wheel_names import for_same_machine


def stranded_by(yanked: list[ListedFile], everything: list[ListedFile]) -> list[ListedFile]:
    """Those that are on offer, and that installers could take but for these yanks."""
    suppliers = defaultdict(list)
    users = defaultdict(list)
    for file in everything:
        suppliers[file.name.project].append(file)
        for requirement in file.listing.requirements(file.path.name):
            users[name_in(requirement)].append((file, requirement))

    def lost_with(withdrawn: set[ListedFile]) -> set[ListedFile]:
        lost, pending = set(withdrawn), list(withdrawn)
        while pending:
            gone = pending.pop()
            for user, requirement in users[gone.name.project]:
                if user in lost or not _supplies(gone, requirement, user):
                    continue
                others = (one for one in suppliers[gone.name.project] if one not in lost)
                if not any(_supplies(other, requirement, user) for other in others):
                    lost.add(user)
                    pending.append(user)
        return lost

    all_yanked = {file for file in everything if file.is_yanked}
    stranded = lost_with(all_yanked) - lost_with(all_yanked - set(yanked)) - all_yanked
    return [file for file in everything if file in stranded]


def _supplies(file: ListedFile, requirement: str, user: ListedFile) -> bool:
    if file.name.format != user.name.format or not may_meet(file.name, requirement):
        return False
    if file.name.format == Format.WHEEL:
        return bool(for_same_machine(user.path.name, [file.path.name]))
    subdirs = {file.listing.folder.name, user.listing.folder.name}
    return len(subdirs) == 1 or "noarch" in subdirs
