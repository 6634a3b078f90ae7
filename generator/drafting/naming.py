"""Settles the drafted package's name, version and licence."""

from collections import Counter
from collections.abc import Sequence

from generator.base.errors import UsageError
from generator.base.progress import log
from generator.model.names import joined_licenses, normal_version
from generator.model.platforms import PLATFORMS
from generator.recipe.model import Layer, PackageSpec
from generator.recipe.names import DEFAULT_VARIANT, PackageNames
from generator.recipe.validation import name_faults, package_faults
from generator.sdk.about import About

_KEYS = ("name", "version", "license")
_LONGEST_QUOTE = 60
_SOUND = PackageSpec("sdk", "1", "MIT")


def as_given(name: str, version: str, license: str) -> PackageSpec:
    """What the user stated, checked before any source is fetched. Each may be empty."""
    if (normal := normal_version(version)) and normal != version:
        log.warning("Using the version %s, which is how pip and conda spell %s", normal, version)
    package = PackageSpec(name, normal or version, license)
    _require_sound(_filled(package, _SOUND), "")
    return package


def completed(given: PackageSpec, sources: Sequence[About]) -> PackageSpec:
    """With what the user left out taken from the first source that states it."""
    package = given
    # A dependency that is merged in has a version of its own, which the others outvote.
    votes = Counter(source.version for source in sources if source.version)
    for source in sorted(sources, key=lambda source: -votes[source.version]):
        license_text = joined_licenses(source.license, *(other.license for other in sources))
        package = _filled(package, PackageSpec(source.name, source.version, license_text))
    if missing := [f"--{key}" for key in _KEYS if not getattr(package, key)]:
        stated = next(filter(None, (source.license_as_stated for source in sources)), "")
        reason = "the source does not say"
        if missing == ["--license"] and stated:
            reason = f"the source's {stated[:_LONGEST_QUOTE]!r} is no SPDX expression"
        raise UsageError(f"give {' and '.join(missing)}, since {reason}.")
    _require_sound(package, " That comes from the source, so give your own.")
    for key in _KEYS:
        if not getattr(given, key):
            log.info("Taking the %s %s from the source", key, getattr(package, key))
    return package


def _filled(package: PackageSpec, defaults: PackageSpec) -> PackageSpec:
    return PackageSpec(*(getattr(package, key) or getattr(defaults, key) for key in _KEYS))


def _require_sound(package: PackageSpec, advice: str) -> None:
    if fault := next(package_faults(package), None):
        raise UsageError(f"--{fault}{advice}")
    names = PackageNames(DEFAULT_VARIANT, PLATFORMS["linux-64"], Layer(package=package))
    if fault := next(name_faults(names), None):
        raise UsageError(f"--name: {fault}{advice}")
