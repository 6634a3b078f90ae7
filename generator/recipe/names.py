"""The names, versions and build strings of one cell's packages."""

import hashlib

from msgspec import Struct
from packaging.utils import canonicalize_name

from generator.model.names import module_name
from generator.model.plan import Format
from generator.model.platforms import Platform
from generator.recipe.model import Layer, Package

DEFAULT_VARIANT = "default"
_GPU_PRIORITY = 100  # conda's solver prefers the higher build number.


class PackageNames(Struct, frozen=True, eq=False):
    """These need no placeholder, source or other recipe, so any cell can tell them."""

    variant: str
    platform: Platform
    settings: Layer

    @property
    def package(self) -> Package:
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

    @property
    def wheel_name(self) -> str:
        """pip cannot choose among variants, so each has a name of its own."""
        if self.variant == DEFAULT_VARIANT:
            return canonicalize_name(self.package.name)
        return canonicalize_name(f"{self.package.name}-{self.variant}")

    @property
    def module(self) -> str:
        """The name by which Python imports the wheel."""
        return module_name(self.wheel_name)

    @property
    def wheel_version(self) -> str:
        """With a local label, which no file on a public index can have."""
        label = self.settings.wheel.label
        return f"{self.package.version}+{label}" if label else self.package.version

    @property
    def build_number(self) -> int:
        """conda's build number."""
        return self.package.build + _GPU_PRIORITY if self.uses_gpu else self.package.build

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
    def dev_package(self) -> str:
        """The conda package for headers and static libraries, if they are split off."""
        return f"{self.package.name}-dev" if self.settings.conda.split else ""

    def tree_folder(self, package_format: Format) -> str:
        """Where a vendor's tree goes. In conda, no other package has a file there."""
        if package_format == Format.WHEEL:
            return self.module
        if self.settings.conda.replaces:
            return ""
        return f"{self.platform.conda_top}opt/{self.package.name}"

    def pin(self, package_format: Format) -> str:
        """The requirement that only this cell's package meets."""
        if package_format == Format.WHEEL:
            return f"{self.wheel_name}=={self.wheel_version}"
        return f"{self.package.name} {self.package.version} {self.build_string}"
