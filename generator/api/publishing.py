"""`publish`."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from generator.api.arguments import Paths, as_list
from generator.api.checking import package_files
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log
from generator.publish.advice import install_commands
from generator.publish.destination import Destination
from generator.publish.moves import require_no_moves, uninstall_commands, unsafe_moves
from generator.publish.packages import CheckedPackage, check_packages
from generator.publish.places import destination_at, parse_place
from generator.publish.rules import objections
from generator.publish.stale import without_stale

PackagesByDestination = dict[Destination, list[CheckedPackage]]


@dataclass(frozen=True)
class Publication:
    """What `publish` did at one destination."""

    destination: str
    sent: tuple[Path, ...]  # With `dry_run`: those that would be.
    skipped: tuple[Path, ...]  # The same bytes were already there.
    commands: tuple[str, ...]  # They install from there.
    before_upgrading: tuple[str, ...] = ()  # The commands that make an upgrade safe, after a move.


def publish(
    files: Paths,
    *,
    to: Paths,
    served_at: str = "",
    index_url: str = "",
    public: bool = False,
    max_size: float | None = None,
    needs_elsewhere: bool = False,
    allow_moves: bool = False,
    dry_run: bool = False,
) -> list[Publication]:
    """Give each destination the packages that it takes, once all have passed the preflight."""
    places = dict.fromkeys(parse_place(argument) for argument in as_list(to))
    if not places:
        raise UsageError("name a destination with --to. There is no default.")
    destinations = [
        destination_at(place, served_at=served_at, index_url=index_url) for place in places
    ]
    assigned = _assign_by_format(destinations, check_packages(package_files(files)))

    # Every destination is checked before anything is sent to the first.
    _require_allowed(assigned, public=public, max_size=max_size)
    assigned = {place: without_stale(packages, place) for place, packages in assigned.items()}
    _require_sound(assigned)  # Only now, since a stale file may not fit those that replaced it.
    unpublished = {
        destination: destination.unpublished(packages) for destination, packages in assigned.items()
    }
    if not needs_elsewhere:
        _require_installable(assigned, unpublished)
    moves = {}
    for destination, new in unpublished.items():
        destination.warn_of_lower_builds(new)
        moves[destination] = unsafe_moves(destination, new)
        if not allow_moves:
            require_no_moves(moves[destination])

    publications = []
    for destination, packages in assigned.items():
        sent = set(unpublished[destination] if dry_run else destination.publish(packages))
        yanked = [package for package in packages if destination.has_yanked(package)]
        if yanked:
            names = some(package.path.name for package in yanked)
            log.warning("These stay yanked in %s until `yank --undo`: %s", destination.label, names)
        offered = [package for package in packages if package not in yanked]
        publication = Publication(
            destination=destination.label,
            sent=tuple(package.path for package in packages if package in sent),
            skipped=tuple(package.path for package in packages if package not in sent),
            commands=tuple(install_commands(destination, offered)),
            before_upgrading=tuple(uninstall_commands(moves[destination], offered)),
        )
        publications.append(publication)
    return publications


def _require_sound(assigned: PackagesByDestination) -> None:
    for package in chain(*assigned.values()):
        if package.faults:
            raise SdkpackError(
                f"{package.path}: it fails the static checks, so nothing was published. "
                f"`verify --static` shows them all.\n  {some(package.faults)}"
            )


def _require_installable(assigned: PackagesByDestination, new: PackagesByDestination) -> None:
    faults = []
    for destination, packages in assigned.items():
        for package in new[destination]:
            for pin in package.pinned:
                is_given = any(other.meets(pin, package) for other in packages)
                if not is_given and not destination.offers(pin, package):
                    faults.append(f"{package.path} needs {pin}, which {destination.label} lacks.")
    if faults:
        raise SdkpackError(
            "nothing was published. Publish these together with what they need, or if users get "
            "that from another index, give --needs-elsewhere.\n  " + "\n  ".join(faults)
        )


def _assign_by_format(
    destinations: list[Destination], packages: list[CheckedPackage]
) -> PackagesByDestination:
    """The packages that each destination can take. Each must get at least one."""
    assigned = {}
    taken = set()
    for destination in destinations:
        suitable = [package for package in packages if package.format in destination.formats]
        if not suitable:
            raise UsageError(
                f"{destination.label} takes {' and '.join(destination.formats)} packages, and "
                "there are none among these files. Correct the paths, or --to."
            )
        assigned[destination] = suitable
        taken.update(suitable)
    if left_out := [package.path.name for package in packages if package not in taken]:
        log.warning("Leaving out what no destination takes: %s", some(left_out))
    return assigned


def _require_allowed(
    assigned: PackagesByDestination, *, public: bool, max_size: float | None
) -> None:
    """Report, all at once, everything that a destination would refuse or must not get."""
    faults = []
    for destination, packages in assigned.items():
        for package in packages:
            for reason in objections(package, destination.host, public=public, max_size=max_size):
                faults.append(f"{package.path} to {destination.label}: {reason}")
    if faults:
        raise SdkpackError("nothing was published.\n  " + "\n  ".join(faults))
