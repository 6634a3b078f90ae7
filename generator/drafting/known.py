"""Who supplies the outside libraries that SDKs commonly need."""

from generator.base.globs import fits
from generator.model.system import DRIVERS
from generator.recipe.model import Need, SourceSpec

# For wheels to bundle. It is built for glibc 2.17, so it raises no floor past that.
OPENMP_SOURCE = SourceSpec(conda="libgomp=15.2.0", only="wheel")
OPENMP_PLATFORMS = ("linux-64", "linux-aarch64", "linux-ppc64le")

# Each CUDA part: its library, its conda and PyPI names, and its SONAME's number in CUDA 11 and 12.
_CUDA_PARTS = (
    ("cudart", "cuda-cudart", "cuda-runtime", "11.0", "12"),
    ("cublas", "libcublas", "cublas", "11", "12"),
    ("cublasLt", "libcublas", "cublas", "11", "12"),
    ("cufft", "libcufft", "cufft", "10", "11"),
    ("cusparse", "libcusparse", "cusparse", "11", "12"),
    ("nvrtc", "cuda-nvrtc", "cuda-nvrtc", "11.2", "12"),
    ("nvJitLink", "libnvjitlink", "nvjitlink", "", "12"),
    ("curand", "libcurand", "curand", "10", "10"),
    ("cusolver", "libcusolver", "cusolver", "11", "11"),
)
_OTHERS = {
    "{" + ",".join(DRIVERS.split()) + "}": Need(host="the NVIDIA driver"),
    "libamdhip64.so*": Need(host="ROCm", search=("/opt/rocm/lib",)),
    "libOpenCL.so*": Need(conda="ocl-icd", host="an OpenCL driver"),
    "{OpenCL,vulkan-1}.dll": Need(host="the graphics driver"),
    "libvulkan.so.1": Need(conda="libvulkan-loader", host="a Vulkan driver"),
    "libc++_shared.so": Need(host="the app, which ships the NDK's copy"),
    "libgomp.so.1": Need(conda="libgomp", host="the system's libgomp1 package"),
    "lib{omp,iomp5}.{so,dylib}": Need(conda="llvm-openmp", host="an OpenMP runtime"),
    "libgfortran.so.5": Need(conda="libgfortran5", host="the system's libgfortran5 package"),
    "lib{ssl,crypto}.so.3": Need(conda="openssl >=3,<4", host="the system's OpenSSL 3"),
    "lib{ssl,crypto}.so.1.1": Need(conda="openssl >=1.1.1,<1.2", host="the system's OpenSSL 1.1"),
    "{libz.1.dylib,zlib.dll}": Need(conda="libzlib", host="a zlib on the library path"),
    # manylinux promises these, so only conda packages need a supplier.
    "libz.so.1": Need(conda="libzlib"),
    "libexpat.so.1": Need(conda="libexpat"),
    "libGL.so.1": Need(conda="libgl"),
    "libX11.so.6": Need(conda="xorg-libx11"),
    "libXext.so.6": Need(conda="xorg-libxext"),
    "lib{glib,gobject,gthread}-2.0.so.0": Need(conda="libglib"),
}


def cuda_major(needed: set[str]) -> str:
    """The CUDA release that these SONAMEs belong to, where they tell."""
    for library, _, _, in_11, in_12 in _CUDA_PARTS:
        for major, number in (("11", in_11), ("12", in_12)):
            if in_11 != in_12 and f"lib{library}.so.{number}" in needed:
                return major
    return ""


def known_need(name: str, cuda: str) -> Need | None:
    for library, conda, pypi, in_11, in_12 in _CUDA_PARTS if cuda else ():
        if name == f"lib{library}.so.{in_11 if cuda == '11' else in_12}":
            return _nvidia("cudatoolkit >=11,<12" if cuda == "11" else conda, pypi, cuda)
    for major in (8, 9) if cuda else ():
        if fits(name, f"libcudnn*.so.{major}"):
            versions = f">={major},<{major + 1}"
            return _nvidia(f"cudnn {versions}", "cudnn", cuda, versions)
    if cuda and name == "libnccl.so.2":
        return _nvidia("nccl", "nccl", cuda)
    return next((need for glob, need in _OTHERS.items() if fits(name, glob)), None)


def _nvidia(conda: str, part: str, cuda: str, versions: str = "") -> Need:
    folder = f"nvidia/{part.replace('-', '_')}/lib"
    return Need(conda=conda, pypi=f"nvidia-{part}-cu{cuda}{versions}", folder=folder)
