"""Real SDKs from the registries, repacked as the .tar.gz that a vendor would ship."""

import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from generator.archives.inputs import open_input
from generator.archives.tree import Scratch
from generator.base.globs import glob_pattern
from generator.model.plan import Source
from generator.recipe.catalog import Catalog
from generator.sources.download import cached_file

_SPEC = r"Name: sdk\nVersion: 1\nRelease: 1\nSummary: -\nLicense: MIT\n%%description\n%%install\n"
_CONTROL = r"Package: sdk\nVersion: 1\nArchitecture: amd64\nMaintainer: -\nDescription: -\n"
# Each makes ./wrapped from ./sdk. The zip is of a vendor whose libraries need no edit.
_WRAPPERS = {
    ".zip": "patchelf --clear-execstack --force-rpath --set-rpath '$ORIGIN' sdk/lib/*\n"
    "zip -qr wrapped.zip sdk; mv wrapped.zip wrapped",
    ".deb": f"mkdir -p top/DEBIAN; mv sdk top/usr; printf '{_CONTROL}' > top/DEBIAN/control\n"
    "dpkg-deb -Zxz --build top wrapped",
    ".rpm": f"printf '{_SPEC}cp -a %s %%{{buildroot}}/usr\\n%%files\\n/usr/*\\n' $PWD/sdk > spec\n"
    "rpmbuild -bb spec -D \"_topdir $PWD\" -D '_binary_payload w7.zstdio'"
    " -D '__os_install_post %{nil}' -D '_build_id_links none'; mv RPMS/*/*.rpm wrapped",
}


@dataclass(frozen=True)
class Case:
    name: str
    source: Source
    libraries: str
    headers: str = ""
    outside: tuple[str, ...] = ()  # Every tool is told to leave these to the host.
    earlier_release: str = ""
    cpu_features: tuple[str, ...] = ()

    def earlier(self) -> "Case":
        source = wheel(self.earlier_release, self.source.tag)
        return replace(self, name=f"{self.name}-earlier", source=source)

    def archive(self, work: Path) -> Path:
        path = work / "inputs" / f"{self.name}.tar.gz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with Scratch() as scratch, tempfile.TemporaryDirectory() as folder:
                tree = open_input(
                    self.source, cached_file(self.source, offline=False), scratch
                ).tree
                for name, member in tree.items():
                    if glob_pattern(self.libraries).fullmatch(name):
                        member.save(Path(folder, "sdk/lib", Path(name).name))
                    elif self.headers and name.startswith(self.headers):
                        member.save(Path(folder, "sdk/include", name.removeprefix(self.headers)))
                subprocess.run(["tar", "-czf", f"{path}.part", "-C", folder, "sdk"], check=True)
            Path(f"{path}.part").rename(path)
        return path

    def wrapped(self, work: Path, suffix: str) -> Path:
        path = work / "inputs" / f"{self.name}{suffix}"
        if not path.exists():
            with tempfile.TemporaryDirectory() as folder:
                script = f"tar -xzf {self.archive(work)}\n{_WRAPPERS[suffix]}\nmv wrapped {path}"
                script = f"PATH={work}/venv/bin:$PATH\n{script}"
                subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
        return path

    def recipe(self, archive: Path, variants: int = 0, layout: str = "roles") -> str:
        lines = [
            'platforms = ["linux-64"]',
            'package = { name = "sdk", version = "1.0", license = "Apache-2.0" }',
            'floors = { glibc = "2.28", libstdcxx = "12" }',
            f'sources.sdk.path = "{archive}"',
            f'sources.sdk.layout = "{layout}"',
            *(f'needs."{name}".host = "the host"' for name in self.outside),
            *(f"variants.v{number} = {{}}" for number in range(variants)),
            '[[files]]\nmatch = "lib/*"\nrole = "library"\nclear_execstack = true\noptional = true',
            '[[files]]\nmatch = "include/**"\nrole = "header"\noptional = true',
        ]
        return "\n".join(lines) + "\n"


def wheel(spec: str, tag: str, sha256: str = "") -> Source:
    return Source("sdk", "pypi", spec, tag=tag, sha256=sha256)


def shipped_cpu_features(recipe: str, variant: str) -> tuple[str, ...]:
    """The benchmark states no floor of its own for a library that has a shipped recipe."""
    catalog = Catalog()
    [target] = catalog.resolve(catalog.choose([recipe], [variant], ["linux-64"]))
    return target.cpu_features


FASTDEPLOY = wheel(
    "fastdeploy-python==1.0.7",
    "cp310-cp310-manylinux1_x86_64",
    "d15f092e926b5e6c6af4d35f24875bf15927c30baf175cd502000e9a0b529383",
)
TENSORRT = wheel(
    "nvidia-tensorrt==8.4.1.5",
    "cp310-none-manylinux_2_17_x86_64",
    "a152387e9fd7a12bdecd57eddf586bf373e091046fe851335cbbdd8d9b8e4ab5",
)
TORCH = Source("sdk", "conda", "pytorch 1.12.1.* cpu_py310*", tag="linux-64")
CASES = {
    case.name: case
    for case in (
        Case(
            "paddle-inference",
            FASTDEPLOY,
            "**/paddle_inference/**/lib{paddle_inference.so,dnnl.so.2,iomp5.so,mklml_intel.so}",
            outside=("libgomp.so.1",),
            earlier_release="fastdeploy-python==1.0.6",
            cpu_features=shipped_cpu_features("paddle_inference", "pypi"),
        ),
        Case("fast-tokenizer", FASTDEPLOY, "**/libcore_tokenizers.so"),
        Case(
            "torch-headers",
            TORCH,
            "**/libc10.so",
            "lib/python3.10/site-packages/torch/include/",
            ("libgomp.so.1",),
        ),
        Case(
            "tensorrt",
            TENSORRT,
            "tensorrt/libnv*",
            outside=("libcublas.so.11", "libcublasLt.so.11", "libcudnn.so.8"),
        ),
        Case(
            "arrow",
            wheel("pyarrow==18.1.0", "cp311-cp311-manylinux_2_28_x86_64"),
            "pyarrow/lib*.so.18*",
            "pyarrow/include/",
            cpu_features=("sse4_2",),  # No shipped recipe has this SDK.
        ),
        Case(
            "graphengine",
            wheel("mindspore-ascend==0.3.1", "cp37-cp37m-manylinux1_x86_64"),
            "mindspore/lib/lib{graph,slog,c_sec}.so",
            earlier_release="mindspore-ascend==0.2.0",
        ),
    )
}
