"""What every place that takes packages can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from generator.base.errors import SdkpackError
from generator.model.plan import Format
from generator.publish.packages import CheckedPackage
from generator.publish.wheel_names import competing_wheels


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

    def project_files(self, wheel: CheckedPackage) -> Iterable[str]:
        """The names of the files here that belong to a wheel's project."""
        return ()

    @abstractmethod
    def publish(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        """Send the packages that are not here yet, and return them."""

    def unpublished(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        """The packages that are not here yet. None may differ from a build that is here.

        A published build never changes, since installers cache it and lock files pin it.
        """
        new = []
        clashes = []
        for package in packages:
            sha256 = self.published_sha256(package)
            if sha256 == package.sha256:
                continue
            if sha256 is not None:
                clashes.append(str(package.path))
            elif competing := self._competing_wheels(package):
                clashes.append(f"{package.path} (published as {competing[0]})")
            else:
                new.append(package)
        if clashes:
            raise SdkpackError(
                f"{self.label} already has other bytes under the version and build of each file "
                "below. Raise `build` in the recipe's [package] table, and build again.\n  "
                + "\n  ".join(clashes)
            )
        return new

    def _competing_wheels(self, package: CheckedPackage) -> list[str]:
        if package.format != Format.WHEEL:
            return []
        return competing_wheels(package.path.name, self.project_files(package))
