"""The one list of requirements that all the wheels of a version share.

uv and Poetry read the metadata of any one wheel, and take it to hold for every platform.
"""

from collections.abc import Mapping, Sequence

from generator.model.plan import Format
from generator.model.platforms import Platform
from generator.recipe.names import PackageNames
from generator.recipe.providers import own_requirements


def requirements_of(wheel: PackageNames, suppliers: Mapping[str, PackageNames]) -> set[str]:
    """Those of one wheel, on its own platform."""
    required = own_requirements(wheel, suppliers, Format.WHEEL)
    if not wheel.part:
        required.update(wheel.settings.wheel.depends)
        for name, part in wheel.parts(Format.WHEEL).items():
            if not part.always:
                required.add(f'{wheel.for_part(name).pin(Format.WHEEL)}; extra == "{name}"')
    return required


def shared_requirements(by_platform: Mapping[Platform, set[str]]) -> tuple[str, ...]:
    """Every platform's requirements. One that only some have gets a marker that names them."""
    platforms = sorted(by_platform, key=lambda platform: platform.name)
    shared = []
    for requirement in sorted(set().union(*by_platform.values())):
        having = [platform for platform in platforms if requirement in by_platform[platform]]
        lacking = [platform for platform in platforms if platform not in having]
        if lacking:
            shared.append(_with_marker(requirement, _marker(having, lacking)))
        else:
            shared.append(requirement)
    return tuple(shared)


def _marker(having: Sequence[Platform], lacking: Sequence[Platform]) -> str:
    """A marker that is true on the first platforms, and false on the others."""
    clauses = []
    for platform in having:
        system = f'sys_platform == "{platform.sys_platform}"'
        shares_system = any(other.sys_platform == platform.sys_platform for other in lacking)
        if shares_system and platform.machine_names:
            for machine in platform.machine_names:
                clauses.append(f'{system} and platform_machine == "{machine}"')
        else:
            clauses.append(system)
    return " or ".join(dict.fromkeys(clauses))


def _with_marker(requirement: str, marker: str) -> str:
    """Add a marker to a requirement, which may have one of its own."""
    name_and_versions, _, own = requirement.partition(";")
    if own:
        marker = f"({own.strip()}) and ({marker})"
    return f"{name_and_versions.strip()}; {marker}"
