"""One variant on one platform, fully resolved: its names, its requirements and its plans."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from packaging.version import Version

from generator.model.floors import ClaimedFloors, FloorKind
from generator.model.plan import Format, Plan, Provider, Source
from generator.model.platforms import Platform
from generator.model.record import record_path
from generator.model.system import MSVC_RUNTIME
from generator.recipe.matrix import DEFAULT_VARIANT
from generator.recipe.model import Layer, Need, Package
from generator.recipe.reader import Recipe

_GPU_PRIORITY = 100


@dataclass(frozen=True, eq=False)
class Target:
    recipe: Recipe
    variant: str
    platform: Platform
    settings: Layer  # Merged, with its placeholders filled.
    sources: tuple[Source, ...]
    dependencies: dict[str, "Target"]  # By the name of the library that is needed.
    has_siblings: bool  # Other variants' wheels can be installed beside this one's.
    rivals: tuple[str, ...]  # Other variants' conda names, whose files would overwrite these.

    def __str__(self) -> str:
        return f"{self.recipe.name} {self.variant} {self.platform.name}"

    @property
    def package(self) -> Package:
        return self.settings.package

    @property
    def summary(self) -> str:
        return " ".join(self.package.summary.split()) or f"The {self.package.name} SDK"

    @property
    def formats(self) -> tuple[Format, ...]:
        return (Format.WHEEL, Format.CONDA) if self.platform.conda else (Format.WHEEL,)

    @property
    def required_targets(self) -> list["Target"]:
        return list(dict.fromkeys(self.dependencies.values()))

    @property
    def license_files(self) -> dict[str, Path]:
        folders = [recipe.path.parent for recipe in self.recipe.lineage]
        paths = (
            next(
                (folder / name for folder in folders if (folder / name).exists()), folders[0] / name
            )
            for name in self.package.license_files
        )
        return {path.name: path for path in paths}

    @property
    def uses_gpu(self) -> bool:
        return bool(self.settings.cuda) and self.settings.gpu

    @property
    def wheel_name(self) -> str:
        suffix = "" if self.variant == DEFAULT_VARIANT else f"-{self.variant}"
        return re.sub(r"[-_]+", "-", self.package.name + suffix)

    @property
    def module(self) -> str:
        return self.wheel_name.replace("-", "_")

    @property
    def wheel_version(self) -> str:
        """With a local label, which no file on a public index can have."""
        return "+".join(filter(None, (self.package.version, self.settings.wheel.label)))

    @property
    def wheel_requires(self) -> list[str]:
        packages = (provider.package for provider in self.providers(Format.WHEEL))
        return sorted({*filter(None, packages), *self.settings.wheel.depends})

    @property
    def build_number(self) -> int:
        return self.package.build + _GPU_PRIORITY * self.uses_gpu

    @property
    def build_prefix(self) -> str:
        """The hash keeps file names apart across platforms, and `cpu_*` from matching cpu-mkl."""
        digest = hashlib.sha256(f"{self.variant} {self.platform.name}".encode()).hexdigest()
        name = "" if self.variant == DEFAULT_VARIANT else self.variant.replace("-", "_") + "_"
        return f"{name}h{digest[:7]}"

    @property
    def build_string(self) -> str:
        return f"{self.build_prefix}_{self.build_number}"

    @property
    def run_export(self) -> str:
        return f"{self.package.name} {self.package.version} {self.build_prefix}_*"

    @property
    def dev_package(self) -> str:
        return f"{self.package.name}-dev" if self.settings.conda.split else ""

    @property
    def dev_depends(self) -> list[str]:
        others = (t for t in self.required_targets if t.dev_package)
        pins = (f"{t.dev_package} {t.package.version} {t.build_string}" for t in others)
        return [self.pin(Format.CONDA), *pins]

    @property
    def conda_floors(self) -> ClaimedFloors:
        stated, platform = self.settings.floors, self.platform
        if platform.floor_kind == FloorKind.MACOS:
            return ClaimedFloors(macos=max(Version(stated.macos or "0"), platform.oldest_release))
        if platform.floor_kind == FloorKind.GLIBC:
            libstdcxx = Version(stated.libstdcxx or "0") if platform.conda_runtimes else None
            return ClaimedFloors(glibc=Version(stated.glibc or "0"), libstdcxx=libstdcxx)
        return ClaimedFloors()

    @property
    def os_requirement(self) -> str:
        floors = self.conda_floors
        if floors.glibc:
            return f"__glibc >={floors.glibc},<3.0.a0"
        return f"__osx >={floors.macos}" if floors.macos else ""

    @property
    def conda_depends(self) -> list[str]:
        packages = [provider.package for provider in self.providers(Format.CONDA)]
        gpu = [f"__cuda >={self.settings.cuda}", *self._cuda_version()] if self.uses_gpu else []
        extra = map(_conda_spelling, self.settings.conda.depends)
        return sorted(set(filter(None, (self.os_requirement, *packages, *gpu, *extra))))

    @property
    def conda_constrains(self) -> list[str]:
        never = [f"{name} <0a0" for name in self.rivals]
        return never if self.uses_gpu else [*self._cuda_version(), *never]

    @property
    def track_feature(self) -> str:
        """A tracked feature ranks a build below all the others."""
        idle_cuda = self.settings.cuda and not self.settings.gpu
        low = self.settings.conda.fallback or idle_cuda
        return f"{self.package.name}_{self.variant}".replace("-", "_") if low else ""

    @property
    def unpinned_sources(self) -> list[Source]:
        """The downloads that have no checksum, even after `with_pins`."""
        return [source for source in self.sources if source.kind != "path" and not source.sha256]

    def with_pins(self) -> "Target":
        """The same target, with the lock's checksum on each of its sources."""
        return replace(self, sources=tuple(map(self.recipe.lock.pinned, self.sources)))

    def pin(self, package_format: Format) -> str:
        """The requirement that only this target's package meets."""
        if package_format == Format.WHEEL:
            return f"{self.wheel_name}=={self.wheel_version}"
        return f"{self.package.name} {self.package.version} {self.build_string}"

    def test_command(self, name: str) -> str:
        python = "python" if self.platform.conda_runtimes else "python3"
        return f"{python} -I load_test.py {record_path(Format.CONDA, name)}"

    def sources_for(self, package_format: Format) -> tuple[Source, ...]:
        specs = self.settings.sources
        return tuple(s for s in self.sources if specs[s.name].only in (None, package_format))

    def providers(self, package_format: Format) -> tuple[Provider, ...]:
        declared = [
            self._provider(library, need, package_format)
            # An exact name is meant before a glob that also fits.
            for library, need in sorted(self.settings.needs.items(), key=lambda n: "*" in n[0])
        ]
        stated = (p for p in declared if p.package or p.host or p.linked_by)
        return (*stated, *self._runtimes(package_format))

    def plan(self, package_format: Format) -> Plan:
        wheel, package = package_format == Format.WHEEL, self.package
        sources = self.sources_for(package_format)
        names = {source.name for source in sources}
        return Plan(
            format=package_format,
            name=self.wheel_name if wheel else package.name,
            sdk=package.name,
            version=self.wheel_version if wheel else package.version,
            build=str(package.build or "") if wheel else self.build_string,
            variant=self.variant,
            platform_name=self.platform.name,
            license=package.license,
            private=package.private,
            module=self.module if wheel else "",
            manylinux=self.settings.wheel.manylinux,
            script_suffix=f"-{self.variant}" if wheel and self.has_siblings else "",
            dev_package="" if wheel else self.dev_package,
            defines=package.defines,
            uses={t.package.name: t.module if wheel else "." for t in self.required_targets},
            floors=ClaimedFloors() if wheel else self.conda_floors,
            sources=sources,
            files=tuple(rule for rule in self.settings.files if rule.source in names),
            needs=self.providers(package_format),
            test=self.settings.test,
        )

    def _cuda_version(self) -> list[str]:
        if not self.settings.cuda:
            return []
        major, minor, *_ = (*map(int, self.settings.cuda.split(".")), 0)
        return [f"cuda-version >={major}.{minor},<{major}.{minor + 1}"]

    def _provider(self, library: str, need: Need, package_format: Format) -> Provider:
        provider = Provider(library, linked_by=need.linked_by, opened_by=need.opened_by)
        other = self.dependencies.get(library)
        package = other.pin(package_format) if other else _conda_spelling(need.conda)
        if package_format == Format.CONDA and package:
            return msgspec.structs.replace(
                provider, package=package, folder=self.platform.conda_library_folder
            )
        if other:
            return msgspec.structs.replace(
                provider, package=package, folder=f"{other.module}/lib", module=other.module
            )
        if package_format == Format.WHEEL and need.pypi:
            return msgspec.structs.replace(provider, package=need.pypi, folder=need.folder)
        return msgspec.structs.replace(provider, host=need.host, search=need.search)

    def _runtimes(self, package_format: Format) -> Iterator[Provider]:
        """The compiler runtimes, which no recipe has to declare."""
        conda = package_format == Format.CONDA
        if self.platform.os == "win":
            for glob in MSVC_RUNTIME.split():
                if conda:
                    yield Provider(glob, "vc14_runtime", self.platform.conda_library_folder)
                else:
                    yield Provider(glob, host="the Microsoft Visual C++ Redistributable")
        elif self.platform.os == "linux" and conda and self.platform.conda_runtimes:
            for library in ("libgcc_s.so.1", "libatomic.so.1"):
                yield Provider(library, "libgcc", "lib")
            if release := self.settings.floors.libstdcxx:
                yield Provider("libstdc++.so.6", f"libstdcxx >={release}", "lib")


def _conda_spelling(requirement: str) -> str:
    """`name >=1,<2`, which is the only spelling that package metadata takes."""
    name, rest = re.findall(r"^\s*([\w.-]*)\s*(.*?)\s*$", requirement, re.DOTALL)[0]
    rest = re.sub(r"\s*([,|])\s*|(?<=[<>=!~])\s+", lambda found: found[1] or "", rest)
    if re.fullmatch(r"=?\d[\w.]*", rest):
        rest = rest.lstrip("=") + ".*"
    return f"{name} {rest}".strip()
