"""What every place that takes packages can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import starmap

from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Format
from generator.publish.packages import CheckedPackage
from generator.publish.pins import Pin
from generator.publish.wheel_names import competing_wheels, later_rebuilds


class Destination(ABC):
    """A folder or a server."""

    label: str  # Its address, without any secret.
    host: str = ""  # A folder has none.
    formats: tuple[Format, ...]

    @abstractmethod
    def install_url(self, package_format: Format) -> str:
        """Where packages are installed from, without any secret."""

    @abstractmethod
    def published_sha256(self, package: CheckedPackage) -> str | None:
        """The sha256 of the file here that has the package's file name, or None if there is none.

        It raises an error if that cannot be found out.
        """

    def has_yanked(self, package: CheckedPackage) -> bool:
        """Whether the package is here, and yanked. A server is not asked."""
        return False

    def project_files(self, project: str) -> Iterable[str]:
        """The names of the files here that belong to a project of wheels."""
        return ()

    def offers(self, pin: Pin, user: CheckedPackage) -> bool:
        """Whether the users of a package can get one that it needs from here."""
        return any(pin.is_met_by(name, user.path.name) for name in self.project_files(pin.name))

    @abstractmethod
    def publish(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        """Send the packages that are not here yet, and return them."""

    def unpublished(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        """The packages that are not here yet. None may differ from a build that is here.

        A published build never changes, since installers cache it and lock files pin it.
        """
        sha256s = {package: self.published_sha256(package) for package in packages}
        if clashes := list(filter(None, starmap(self._clash, sha256s.items()))):
            raise SdkpackError(
                f"{self.label} already has other bytes under the version and build of each file "
                "below. Raise `build` in the recipe's [package] table, and build again.\n  "
                + "\n  ".join(clashes)
            )
        return [package for package, sha256 in sha256s.items() if sha256 is None]

    def warn_of_lower_builds(self, new: Sequence[CheckedPackage]) -> None:
        for wheel in (one for one in new if one.format == Format.WHEEL and one.cell):
            if higher := later_rebuilds(wheel.path.name, self.project_files(wheel.name)):
                log.warning(
                    "No upgrade will take %s, since %s is there", wheel.path.name, higher[0]
                )

    def moved_files(self, wheel: CheckedPackage) -> dict[str, str]:
        """Its files that another project's latest wheel has, with that. A server cannot say."""
        return {}

    def clash(self, package: CheckedPackage) -> str:
        """Words for the package, if other bytes are here under its version and build."""
        return self._clash(package, self.published_sha256(package))

    def _clash(self, package: CheckedPackage, sha256: str | None) -> str:
        if sha256 is not None:
            return "" if sha256 == package.sha256 else str(package.path)
        if package.format != Format.WHEEL:
            return ""
        competing = competing_wheels(package.path.name, self.project_files(package.name))
        return f"{package.path} (published as {competing[0]})" if competing else ""
