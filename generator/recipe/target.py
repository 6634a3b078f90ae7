"""One variant on one platform, fully resolved: what templates read, and what plans come from."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from generator.model.cpu import features_of_level, level_implied_by
from generator.model.floors import BASELINE_LEVEL, X86_64_LEVEL_PACKAGE, ClaimedFloors, FloorKind
from generator.model.plan import DEV_PART, Format, Part, Plan, Provider, RecipeTest, Release, Source
from generator.model.record import record_path
from generator.recipe.conda_specs import conda_name, conda_spelling, cuda_version_pin
from generator.recipe.names import PackageNames
from generator.recipe.providers import (
    bundled_needs,
    compiler_runtimes,
    own_requirements,
    providers_of,
)
from generator.recipe.reader import Recipe
from generator.recipe.recipe_tests import call_of
from generator.sources.bundles import bundle_key
from generator.sources.lock import lock_key

_COMPILERS = {"c": "c-compiler", "c++": "cxx-compiler"}


class Target(PackageNames, frozen=True, eq=False, kw_only=True):
    """A cell whose `settings` have their placeholders filled, with all that it refers to."""

    recipe: Recipe
    sources: tuple[Source, ...]
    license_files: dict[str, Path]  # Those that the recipe supplies, by their name in a package.
    tests: tuple[RecipeTest, ...]
    dependencies: dict[str, "Target"]  # By the name of the library that is needed.
    # By part. They are the same for this variant's wheels on every platform.
    wheel_requirements: dict[str, tuple[str, ...]]
    has_siblings: bool  # Other variants' wheels can be installed beside this one's.
    conflicting_packages: tuple[str, ...]  # Other variants' conda names, with the same files.

    def __str__(self) -> str:
        return f"{self.recipe.name} {self.variant} {self.platform.name}"

    @property
    def summary(self) -> str:
        """The package's summary, on one line and never empty."""
        return " ".join(self.package.summary.split()) or f"The {self.package.name} SDK"

    @property
    def wheel_requires(self) -> tuple[str, ...]:
        return self.wheel_requirements[self.part]

    @property
    def wheel_extras(self) -> list[str]:
        """Each part that is not always installed is an extra of the main wheel."""
        return sorted(set(re.findall(r'extra == "([\w-]+)"', " ".join(self.wheel_requires))))

    @property
    def required_targets(self) -> list["Target"]:
        """The targets of the other recipes that it needs, once each."""
        return list(dict.fromkeys(self.dependencies.values()))

    # What its conda packages declare

    @property
    def conda_floors(self) -> ClaimedFloors:
        """The recipe's [floors] that apply to this platform."""
        stated, platform = self.settings.floors, self.platform
        if platform.floor_kind == FloorKind.MACOS:
            return ClaimedFloors(macos=max(Version(stated.macos or "0"), platform.oldest_release))
        if platform.floor_kind == FloorKind.GLIBC:
            libstdcxx = Version(stated.libstdcxx or "0") if platform.conda_runtimes else None
            level = Version(str(level_implied_by(self.cpu_features)))
            return ClaimedFloors(
                glibc=Version(stated.glibc or "0"),
                libstdcxx=libstdcxx,
                x86_64_level=level if platform.has_x86_64_levels else None,
            )
        return ClaimedFloors(msvc=Version(stated.msvc or "0"))

    @property
    def cpu_features(self) -> tuple[str, ...]:
        """What the recipe asks of the CPU, by name or through a level."""
        stated = self.settings.floors
        features = features_of_level(int(stated.x86_64_level)).union(stated.cpu_features)
        return tuple(sorted(features)) if self.platform.has_x86_64_levels else ()

    @property
    def os_requirement(self) -> str:
        """The requirement on glibc or macOS, if the platform has one."""
        floors = self.conda_floors
        if floors.glibc:
            return f"__glibc >={floors.glibc},<3.0.a0"
        if floors.macos:
            return f"__osx >={floors.macos}"
        return ""

    @property
    def conda_depends(self) -> list[str]:
        """Its run requirements."""
        depends = own_requirements(self, self.dependencies, Format.CONDA)
        if self.holds_binaries:
            depends.add(self.os_requirement)
            depends.update(
                one.package for one in compiler_runtimes(self.settings, self.platform, Format.CONDA)
            )
            if (level := self.conda_floors.x86_64_level) and level > BASELINE_LEVEL:
                depends.add(f"{X86_64_LEVEL_PACKAGE} >={level}")
        if not self.part:
            depends.update(map(conda_spelling, self.settings.conda.depends))
            if self.uses_gpu:
                depends.add(f"__cuda >={self.settings.cuda}")
                depends.add(cuda_version_pin(self.settings.cuda))
        return sorted(depends - {""})

    @property
    def holds_binaries(self) -> bool:
        """Whether its conda package may hold any that are loaded, and so states the floors."""
        return not self.part or bool(self.parts(Format.CONDA)[self.part].match)

    @property
    def conda_constrains(self) -> list[str]:
        """What it does not install, but has to agree with."""
        if self.part:
            return []
        constrains = [cuda_version_pin(self.settings.cuda)] if self._only_agrees_with_cuda else []
        # No version is below 0a0, so these cannot be installed beside it.
        excluded = {*self.conflicting_packages, *self._replaced_packages}
        return constrains + [f"{name} <0a0" for name in sorted(excluded - {self.package.name})]

    @property
    def _replaced_packages(self) -> tuple[str, ...]:
        """A tree at the top of the prefix has the paths of each conda package that is in it."""
        names = list(self.settings.conda.replaced)
        if not names:
            return ()
        sources = self.settings.sources
        for source in sources.values():
            is_in_tree = sources.get(source.merge_into, source).layout == "tree"
            if source.conda and is_in_tree and source.only != "wheel":
                names.append(conda_name(source.conda))
        return tuple(dict.fromkeys(names))

    @property
    def track_feature(self) -> str:
        """A tracked feature ranks a build below all the others."""
        if not self.part and (self.settings.conda.fallback or self._only_agrees_with_cuda):
            return f"{self.package.name}_{self.variant}".replace("-", "_")
        return ""

    @property
    def _only_agrees_with_cuda(self) -> bool:
        return bool(self.settings.cuda) and not self.settings.gpu

    # The tests of its conda packages

    @property
    def test_scripts(self) -> list[str]:
        """The scripts of `generator.probes` that test it."""
        return ["load_test.py", "recipe_tests.py"] if self._conda_tests else ["load_test.py"]

    @property
    def test_command(self) -> str:
        python = "python" if self.platform.conda_runtimes else "python3"
        record = record_path(Format.CONDA, self.conda_name)
        command = f"{python} -I load_test.py {record}"
        if self._conda_tests:  # It imports the other script, which -I would hide.
            command += f" && {python} -E -s recipe_tests.py {record}"
        return command

    @property
    def test_requires(self) -> list[str]:
        if not self.platform.conda_runtimes:
            return []
        kinds = {test.kind for test in self._conda_tests}
        # With a bare `python`, conda-forge would repeat each build for each of its Pythons.
        return ["python >=3.9", *(_COMPILERS[kind] for kind in kinds if kind in _COMPILERS)]

    @property
    def _conda_tests(self) -> list[RecipeTest]:
        return [test for test in self._tests_by_part(Format.CONDA) if test.part == self.part]

    def _tests_by_part(self, package_format: Format) -> Iterator[RecipeTest]:
        """The package with the headers carries the test that is compiled."""
        parts, stated = self.parts(package_format), self.settings.test
        for test in self.tests:
            if test.is_compiled and DEV_PART in parts:
                yield replace(test, part=DEV_PART)
            else:
                yield replace(test, part=stated.part) if stated and stated.part in parts else test

    # Its sources

    @property
    def unpinned_sources(self) -> list[Source]:
        """The downloads that have no checksum, even after `with_pins`."""
        return [source for source in self.sources if source.kind != "path" and not source.sha256]

    @property
    def unpinned(self) -> list[str]:
        """Those sources by name, and what its wheel bundles, if the lock does not have that."""
        plan = self.plan(Format.WHEEL)
        is_solved = self.recipe.lock.bundled(plan) is not None
        return [*map(lock_key, self.unpinned_sources), *([] if is_solved else [bundle_key(plan)])]

    def with_pins(self) -> "Target":
        """The same target, with the lock's checksum on each of its sources."""
        return replace(self, sources=tuple(map(self.recipe.lock.pinned, self.sources)))

    def sources_for(self, package_format: Format) -> tuple[Source, ...]:
        """Its sources, but for those that are `only` for the other format."""
        specs = self.settings.sources
        return tuple(s for s in self.sources if specs[s.name].only in (None, package_format))

    # What the engine is told

    def providers(self, package_format: Format) -> tuple[Provider, ...]:
        """Who supplies each outside library to a package of this format."""
        return providers_of(self.settings, self.platform, self.dependencies, package_format)

    def plan(self, package_format: Format) -> Plan:
        """The plain data from which the engine makes the package of this format."""
        wheel, package = package_format == Format.WHEEL, self.package
        sources = self.sources_for(package_format)
        source_names = {source.name for source in sources}
        uses = {}
        for other in self.required_targets:
            uses[other.package.name] = other.module if wheel else "."
        bundled = tuple(bundled_needs(self.settings, self.platform)) if wheel else ()
        floor = self.conda_floors.glibc or self.conda_floors.macos
        return Plan(
            format=package_format,
            name=self.wheel_name if wheel else package.name,
            sdk=package.name,
            version=self.wheel_version if wheel else package.version,
            build=self.build_tag if wheel else self.build_string,
            release=Release(self.recipe.sdk_name, package.version, self.builds),
            variant=self.variant,
            platform_name=self.platform.name,
            license=package.license,
            private=package.private,
            module=self.module if wheel else "",
            manylinux=self.settings.wheel.manylinux,
            script_suffix=f"-{self.variant}" if wheel and self.has_siblings else "",
            parts=tuple(one._as_part(package_format) for one in self.packages(package_format)),
            tree_folder=self.tree_folder(package_format),
            replaces=() if wheel else self._replaced_packages,
            env=self.settings.env,
            harmless_paths=tuple(
                glob for glob, path in self.settings.baked.items() if path.harmless
            ),
            defines=package.defines,
            uses=uses,
            floors=ClaimedFloors() if wheel else self.conda_floors,
            cpu_features=self.cpu_features,
            sources=sources,
            files=tuple(rule for rule in self.settings.files if rule.source in source_names),
            needs=self.providers(package_format),
            bundled=bundled,
            bundling_floor=str(floor) if bundled and floor else "",
            test=call_of(self.settings.test),
            tests=tuple(self._tests_by_part(package_format)),
        )

    def _as_part(self, package_format: Format) -> Part:
        reached = [self.part]
        for name in reached:  # The list grows as it is walked.
            required = self.for_part(name).required_parts(package_format)
            reached += [other for other in required if other not in reached]
        return Part(
            self.part,
            self.name_in(package_format),
            self.pin(package_format),
            self.parts(package_format)[self.part].match if self.part else (),
            tuple(reached),
        )
