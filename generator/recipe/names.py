"""The names, versions and build strings of one cell's packages."""

import hashlib
import re
from typing import Self

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from generator.model.names import GPU_PRIORITY, module_name
from generator.model.plan import DEV_PART, Format
from generator.model.platforms import Platform
from generator.recipe.model import Layer, PackageSpec, PartSpec

DEFAULT_VARIANT = "default"


class PackageNames(Struct, frozen=True, eq=False):
    """These need no placeholder or source, so any cell can tell them."""

    variant: str
    platform: Platform
    settings: Layer
    inherited_builds: int = 0  # The sum of `package.build` over the recipes that it needs.
    part: str = ""  # Empty for the main package.

    @property
    def package(self) -> PackageSpec:
        """The recipe's [package] table."""
        return self.settings.package

    @property
    def formats(self) -> tuple[Format, ...]:
        """The formats that exist for the platform."""
        return (Format.WHEEL, Format.CONDA) if self.platform.conda else (Format.WHEEL,)

    @property
    def uses_gpu(self) -> bool:
        """Whether it needs a GPU, and does not merely agree with a CUDA version."""
        return bool(self.settings.cuda) and self.settings.gpu

    def parts(self, package_format: Format) -> dict[str, PartSpec]:
        """Those that are packages of their own in this format."""
        stated = self.settings.parts
        if package_format == Format.WHEEL:
            return stated
        split = {DEV_PART: PartSpec()} if self.settings.conda.split else {}
        return split | {name: part for name, part in stated.items() if not part.always}

    def for_part(self, name: str) -> Self:
        """The same cell, as the package of this part sees it."""
        return replace(self, part=name)

    def packages(self, package_format: Format) -> list[Self]:
        """The main package, and then each part."""
        return [self.for_part(name) for name in ("", *self.parts(package_format))]

    def required_parts(self, package_format: Format) -> list[str]:
        """The cell's other packages that this one requires. The main one is the empty name."""
        parts = self.parts(package_format)
        if not self.part:
            return [name for name, part in parts.items() if part.always]
        return ["", *filter(parts.__contains__, parts[self.part].requires)]

    def name_in(self, package_format: Format) -> str:
        return self.wheel_name if package_format == Format.WHEEL else self.conda_name

    @property
    def conda_name(self) -> str:
        return f"{self.package.name}-{self.part}" if self.part else self.package.name

    @property
    def wheel_name(self) -> str:
        """pip cannot choose among variants, so each has a name of its own."""
        variant = "" if self.variant == DEFAULT_VARIANT else self.variant
        return canonicalize_name("-".join(filter(None, (self.package.name, variant, self.part))))

    @property
    def module(self) -> str:
        """The name by which Python imports the wheel."""
        return module_name(self.wheel_name)

    @property
    def builds(self) -> int:
        """A package pins the builds of those that it needs, so their rebuilds are its own too."""
        return self.package.build + self.inherited_builds

    @property
    def wheel_version(self) -> str:
        """With a local label, which no file on a public index can have.

        A rebuild has a higher version, since installers upgrade by nothing else.
        """
        version, label = self.package.version, self.settings.wheel.label
        if label:
            return f"{version}+{label}.{self.builds}" if self.builds else f"{version}+{label}"
        return f"{version}.post{self.builds}" if self.builds and not self.build_tag else version

    @property
    def build_tag(self) -> str:
        """It marks a rebuild whose version has no room for that."""
        has_room = self.settings.wheel.label or not re.search("post|dev", self.package.version)
        return "" if has_room or not self.builds else str(self.builds)

    @property
    def build_number(self) -> int:
        """conda's build number."""
        return self.builds + GPU_PRIORITY if self.uses_gpu else self.builds

    @property
    def build_prefix(self) -> str:
        """The hash keeps file names apart across platforms, and `cpu_*` from matching cpu-mkl."""
        digest = hashlib.sha256(f"{self.variant} {self.platform.name}".encode()).hexdigest()
        if self.variant == DEFAULT_VARIANT:
            return f"h{digest[:7]}"
        return f"{self.variant.replace('-', '_')}_h{digest[:7]}"

    @property
    def build_string(self) -> str:
        """conda's build string."""
        return f"{self.build_prefix}_{self.build_number}"

    @property
    def run_export(self) -> str:
        """The requirement for conda packages that are built against this one."""
        return f"{self.package.name} {self.package.version} {self.build_prefix}_*"

    @property
    def carries_run_export(self) -> bool:
        """Others are built against the package that has the headers."""
        return self.part == (DEV_PART if DEV_PART in self.parts(Format.CONDA) else "")

    def tree_folder(self, package_format: Format) -> str:
        """Where a vendor's tree goes. In conda, no other package has a file there."""
        if package_format == Format.WHEEL:
            return self.for_part("").module
        if self.settings.conda.replaced:
            return ""
        return f"{self.platform.conda_top}opt/{self.package.name}"

    def pin(self, package_format: Format) -> str:
        """The requirement that only this cell's package meets."""
        if package_format == Format.WHEEL:
            return f"{self.wheel_name}=={self.wheel_version}"
        return f"{self.conda_name} {self.package.version} {self.build_string}"
