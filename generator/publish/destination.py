"""What every place that takes packages can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from generator.base.errors import SdkpackError
from generator.base.secrets import redact
from generator.base.settings import timeout
from generator.model.plan import Format
from generator.publish.parcel import Parcel


class Destination(ABC):
    label: str  # Safe to show.
    host: str = ""  # A folder has none.
    formats: tuple[Format, ...]

    @abstractmethod
    def url(self, package_format: Format) -> str:
        """Where packages are installed from, without credentials."""

    @abstractmethod
    def held(self, parcel: Parcel) -> str | None:
        """The sha256 of the file that already has the parcel's name here."""

    @abstractmethod
    def publish(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        """Send those that are lacking, and return them."""

    def lacking(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        """A published file never changes, since installers cache it and locks pin it."""
        held = {parcel: self.held(parcel) for parcel in parcels}
        clashes = [f"\n  {p.path}" for p, sha256 in held.items() if sha256 not in (None, p.sha256)]
        if clashes:
            raise SdkpackError(
                f"{self.label} already has other bytes under the name of each file below. Raise "
                "`build` in the recipe's [package] table, and build again." + "".join(clashes)
            )
        return [parcel for parcel, sha256 in held.items() if sha256 is None]


def transfer_timeout() -> float:
    """A server may take minutes over a large file."""
    return 20 * timeout()


def without_secrets(text: str, *secrets: str | None) -> str:
    """One line of a server's answer, which may repeat what it was sent."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return " ".join(redact(text).split())[:400]
