"""Turns a recipe's needs into what supplies each library to a package of one format."""

import posixpath
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname

from msgspec.structs import replace

from generator.base.globs import fits
from generator.model.floors import MSVC_PACKAGE
from generator.model.plan import DEV_PART, SHARED_ROLES, Format, Provider
from generator.model.platforms import OS, Platform
from generator.model.system import MSVC_RUNTIME, system_libraries
from generator.recipe.conda_specs import conda_name, conda_spelling
from generator.recipe.model import Layer, Need
from generator.recipe.names import PackageNames


def providers_of(
    settings: Layer,
    platform: Platform,
    suppliers: Mapping[str, PackageNames],
    package_format: Format,
) -> tuple[Provider, ...]:
    """`suppliers` are the other recipes' packages, by the library that each supplies."""
    providers = []
    # An exact name is meant before a glob that also fits.
    for library in sorted(settings.needs, key=lambda name: "*" in name):
        need, supplier = settings.needs[library], suppliers.get(library)
        provider = _provider(library, need, supplier, platform, package_format)
        if need.part and not settings.parts[need.part].always:
            provider = replace(provider, part=need.part)
        if provider.package or provider.host or provider.linked_by:
            providers.append(provider)
    providers += compiler_runtimes(settings, platform, package_format)
    return tuple(providers)


def bundled_needs(settings: Layer, platform: Platform) -> Iterator[Provider]:
    """Those that a wheel meets with copies from conda packages, if its binaries have them."""
    # A recipe that has the package as a source takes the library with rules of its own.
    for_wheel = [source.conda for source in settings.sources.values() if source.only == "wheel"]
    stated = set(map(conda_name, for_wheel))
    for library, need in settings.needs.items():
        package = conda_spelling(need.conda)
        if not (need.is_bundled and platform.conda) or conda_name(package) in stated:
            continue
        if need.bundle or not system_libraries(platform, Format.WHEEL).match(library):
            yield Provider(library, package, linked_by=need.linked_by, opened_by=need.opened_by)


def own_requirements(
    names: PackageNames, suppliers: Mapping[str, PackageNames], package_format: Format
) -> set[str]:
    """What one package requires for its needs, and of its cell's other packages."""
    providers = providers_of(names.settings, names.platform, suppliers, package_format)
    required = {provider.package for provider in providers if provider.part == names.part}
    for part in names.required_parts(package_format):
        required.add(names.for_part(part).pin(package_format))
    if names.part == DEV_PART:  # Its headers and CMake files lead to those of other recipes.
        for other in suppliers.values():
            if DEV_PART in other.parts(package_format):
                required.add(other.for_part(DEV_PART).pin(package_format))
    return required - {""}


def _provider(
    library: str,
    need: Need,
    supplier: PackageNames | None,
    platform: Platform,
    package_format: Format,
) -> Provider:
    """Another recipe comes first, then a package of the format, and then the host."""
    provider = Provider(library, linked_by=need.linked_by, opened_by=need.opened_by)
    for_conda = package_format == Format.CONDA
    if supplier:
        return replace(
            provider,
            package=supplier.pin(package_format),
            folder=_folder_in(supplier, library, need, package_format),
            module="" if for_conda else supplier.module,
        )
    if for_conda and need.conda:
        package = conda_spelling(need.conda)
        return replace(provider, package=package, folder=platform.conda_library_folder)
    if not for_conda and need.pypi:
        return replace(provider, package=need.pypi, folder=need.folder)
    if need.optional:
        host = need.host or "an optional part of the system"
        return replace(provider, host=host, search=need.search, optional=True)
    return replace(provider, host=need.host, search=need.search)


def _folder_in(supplier: PackageNames, library: str, need: Need, package_format: Format) -> str:
    """Where another recipe's package has a library. In a tree, the rule that takes it tells."""
    sources = supplier.settings.sources
    rules = [rule for rule in supplier.settings.files if rule.role in SHARED_ROLES]
    naming_it = [rule for rule in rules if fits(library, basename(rule.match))]
    public = [rule for rule in rules if rule.role == "library"]
    rule = next(iter(naming_it + public), None)
    source = sources.get(rule.source if rule and rule.source else "sdk") or next(
        iter(sources.values()), None
    )
    if source and source.layout == "tree":
        inner = need.folder or (rule.to or dirname(rule.match) if rule else "lib")
        return posixpath.normpath(posixpath.join(supplier.tree_folder(package_format), inner))
    if package_format == Format.CONDA:
        return supplier.platform.conda_library_folder
    return f"{supplier.module}/lib"


def compiler_runtimes(
    settings: Layer, platform: Platform, package_format: Format
) -> Iterator[Provider]:
    """Those that no recipe has to declare."""
    for_conda, folder = package_format == Format.CONDA, platform.conda_library_folder
    if platform.os == OS.WINDOWS:
        for glob in MSVC_RUNTIME.split():
            if for_conda:
                yield Provider(glob, f"{MSVC_PACKAGE} >={settings.floors.msvc or 0}", folder)
            else:
                yield Provider(glob, host="the Microsoft Visual C++ Redistributable")
    elif platform.os == OS.LINUX and for_conda and platform.conda_runtimes:
        yield Provider("libgcc_s.so.1", "libgcc", folder)
        yield Provider("libatomic.so.1", "libgcc", folder)
        if release := settings.floors.libstdcxx:
            yield Provider("libstdc++.so.6", f"libstdcxx >={release}", folder)
