"""Real vendor files, from the registries and through the cache."""

from pathlib import Path

from generator.model.plan import Source
from generator.sources.cache import exclusively
from generator.sources.download import cached_file

WHEELS = {
    "mindspore": (
        "mindspore-ascend==0.3.1",
        "cp37-cp37m-manylinux1_x86_64",
        "35f6c642be07c6717c55baf9298937c75193afcd711e08f808f40c3a1c00cab0",
    ),
    "mindspore-aarch64": (
        "mindspore-ascend==0.7.0",
        "cp37-none-any",
        "b1fbe55d7a461b8aa37efec100b87bad4332be7ef954ab83c01bec5f0f5da1e8",
    ),
    "fastdeploy": (
        "fastdeploy-python==1.0.7",
        "cp310-cp310-manylinux1_x86_64",
        "d15f092e926b5e6c6af4d35f24875bf15927c30baf175cd502000e9a0b529383",
    ),
    "tensorrt": (
        "nvidia-tensorrt==8.4.1.5",
        "cp310-none-manylinux_2_17_x86_64",
        "a152387e9fd7a12bdecd57eddf586bf373e091046fe851335cbbdd8d9b8e4ab5",
    ),
}


def vendor_wheel(name):
    """A link to the wheel, under its own file name, in the current folder."""
    spec, tag, sha256 = WHEELS[name]
    with exclusively(sha256):
        file = cached_file(Source(name, "pypi", spec, tag=tag, sha256=sha256), offline=False)
    link = Path(f"{spec.replace('-', '_').replace('==', '-')}-{tag}.whl")
    link.symlink_to(file)
    return link
