"""The conda packages that a wheel bundles libraries from, and how a lock states them."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from generator.base.errors import SdkpackError, some
from generator.base.secrets import public_url
from generator.model.addresses import public_conda_location
from generator.model.plan import Plan, Source, Table, provider_of

DEFAULT_CHANNEL = "conda-forge"


class Unsolvable(SdkpackError):
    """The channels were read, and have no packages that meet some requirements."""


class Bundle(NamedTuple):
    """The result of a solve."""

    sources: list[Source]
    left_out: list[str]  # What their libraries need, and the recipe has another supplier for.


class LockedBundle(Table, frozen=True):
    """A bundle, after what it was solved for. Its packages' checksums are with the other pins."""

    platform: str
    floor: str = ""
    left_out: tuple[str, ...] = ()
    needs: dict[str, str] = {}  # Each library's requirement.
    packages: dict[str, tuple[str, ...]] = {}  # The paths of each one's libraries.

    @classmethod
    def of(cls, plan: Plan, bundle: Bundle) -> "LockedBundle":
        packages = {public_conda_location(one.location): one.libraries for one in bundle.sources}
        left_out = tuple(bundle.left_out)
        return cls(plan.platform_name, plan.bundling_floor, left_out, _needs_of(plan), packages)

    def is_for(self, plan: Plan) -> bool:
        asked = (plan.platform_name, plan.bundling_floor, _needs_of(plan))
        is_complete = all(provider_of(name, plan.needs) for name in self.left_out)
        return (self.platform, self.floor, self.needs) == asked and is_complete

    def sources(self, plan: Plan) -> list[Source]:
        """A lock has no channel's password or token, so those are taken from the plan."""
        channels = {public_url(name): name for name in channel_names(plan.sources)}
        sources = []
        for package, libraries in self.packages.items():
            channel, separator, spec = package.rpartition("::")
            source = bundled_source(
                channels.get(channel, channel) + separator + spec, self.platform
            )
            sources.append(replace(source, libraries=libraries))
        return sources


def _needs_of(plan: Plan) -> dict[str, str]:
    return {need.library: need.package for need in plan.bundled}


def bundle_key(plan: Plan) -> str:
    """Names what a plan bundles, for messages."""
    return f"conda:{some(dict.fromkeys(_needs_of(plan).values()))} ({plan.platform_name})"


def bundled_source(package: str, subdir: str, sha256: str = "") -> Source:
    """For `[CHANNEL::]NAME=VERSION=BUILD`. Its name has a dot, which none in a recipe can."""
    name, _, _ = package.rpartition("::")[2].partition("=")
    return Source(f"conda.{name}", "conda", package, tag=subdir, sha256=sha256)


def channel_names(sources: Iterable[Source]) -> list[str]:
    """The channels that these sources name, and then the default one."""
    named = [one.location.rpartition("::")[0] for one in sources if one.kind == "conda"]
    return list(dict.fromkeys(filter(None, [*named, DEFAULT_CHANNEL])))
