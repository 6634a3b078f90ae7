"""The outside tools and libraries that rendered builds install, with the versions that they take.

pyproject.toml gives sdkpack itself the same ones, and a test holds the two together.
"""

from msgspec import Struct


class Tool(Struct, frozen=True):
    name: str
    versions: str = ""
    conda_name: str = ""  # Where it differs.

    @property
    def for_pip(self) -> str:
        return self.name + self.versions

    @property
    def for_conda(self) -> str:
        return f"{self.conda_name or self.name} {self.versions}".strip()


# Both routes must use one release of patchelf, since others write other bytes.
PATCHELF = Tool("patchelf", ">=0.19.2,<0.20")
AUDITWHEEL = Tool("auditwheel", ">=6.8,<7")
BUILD = Tool("build", ">=1.2,<2")
WHEEL = Tool("wheel", ">=0.45,<1")
PIP = Tool("pip", ">=23.2")
CPH = Tool("conda-package-handling", ">=2.2,<3")
SED = Tool("sed")  # GNU's, which can edit a binary.
BSDTAR = Tool("libarchive")

# What the engine imports.
PYTHON = Tool("python", ">=3.11")
ENGINE = (
    Tool("isal", ">=1.7,<2", conda_name="python-isal"),
    Tool("msgspec", ">=0.19,<1"),
    Tool("packaging", ">=24.2"),
    Tool("zstandard", ">=0.23,<1"),
)
PEFILE = Tool("pefile", ">=2024.8.26")
ZLIB_NG = Tool("zlib-ng", ">=0.5,<2")
REQUESTS = Tool("requests", ">=2.31,<3")
RATTLER = Tool("py-rattler", ">=0.30,<0.31")
PLATFORMDIRS = Tool("platformdirs", ">=4,<5")
PYYAML = Tool("pyyaml", ">=6,<7")
