from dataclasses import dataclass
from pathlib import Path

from generator.api.arguments import Paths, as_list
from generator.api.checking import package_files
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log
from generator.publish.advice import install_commands
from generator.publish.destination import Destination
from generator.publish.parcel import Parcel, read_parcels
from generator.publish.places import destination_at
from generator.publish.rules import objections

Shares = dict[Destination, list[Parcel]]


@dataclass(frozen=True)
class Publication:
    destination: str
    sent: tuple[Path, ...]  # With `dry_run`: those that would be.
    skipped: tuple[Path, ...]  # The same bytes were already there.
    commands: tuple[str, ...]  # They install from there.


def publish(
    files: Paths,
    *,
    to: Paths,
    served_at: str = "",
    index_url: str = "",
    public: bool = False,
    max_size: float | None = None,
    dry_run: bool = False,
) -> list[Publication]:
    """Give each destination the packages that it takes, once all have passed the preflight."""
    places = dict.fromkeys(map(str, as_list(to)))
    destinations = [destination_at(p, served_at=served_at, index_url=index_url) for p in places]
    shares = _shares(destinations, read_parcels(package_files(files)))
    _require_allowed(shares, public=public, max_size=max_size)
    plan = {destination: destination.lacking(parcels) for destination, parcels in shares.items()}
    results = []
    for destination, parcels in shares.items():
        sent = set(plan[destination] if dry_run else destination.publish(parcels))
        results.append(
            Publication(
                destination.label,
                tuple(parcel.path for parcel in parcels if parcel in sent),
                tuple(parcel.path for parcel in parcels if parcel not in sent),
                tuple(install_commands(destination, parcels)),
            )
        )
    return results


def _shares(destinations: list[Destination], parcels: list[Parcel]) -> Shares:
    if not destinations:
        raise UsageError("name a destination with --to. There is no default.")
    shares = {place: [p for p in parcels if p.format in place.formats] for place in destinations}
    for destination in (place for place, share in shares.items() if not share):
        raise UsageError(
            f"{destination.label} takes {' and '.join(destination.formats)} packages, and there "
            "are none among these files. Correct the paths, or --to."
        )
    taken = {name for destination in destinations for name in destination.formats}
    if left := [parcel.path.name for parcel in parcels if parcel.format not in taken]:
        log.warning("Leaving out what no destination takes: %s", some(left))
    return shares


def _require_allowed(shares: Shares, *, public: bool, max_size: float | None) -> None:
    faults = [
        f"\n  {parcel.path} to {destination.label}: {objection}"
        for destination, parcels in shares.items()
        for parcel in parcels
        for objection in objections(parcel, destination.host, public=public, max_size=max_size)
    ]
    if faults:
        raise SdkpackError("nothing was published." + "".join(faults))
