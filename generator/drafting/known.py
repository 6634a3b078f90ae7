"""Who supplies the outside libraries that SDKs commonly need."""

from collections.abc import Iterable

from msgspec import Struct

from generator.base.globs import fits
from generator.model.system import DRIVERS
from generator.recipe.model import Need


class _CudaPart(Struct, frozen=True):
    """One library of the CUDA toolkit."""

    conda: str  # Its package since CUDA 12. Before that, cudatoolkit held them all.
    pypi: str  # The middle of nvidia-NAME-cu12.
    sonames: dict[str, str]  # How its SONAME ends, by the major version of CUDA.


# CUDA 13 is listed so that it is not mistaken for 12. Its needs are left undecided.
_KNOWN_CUDA = ("11", "12")
_CUDA_PARTS = {
    "libcudart": _CudaPart("cuda-cudart", "cuda-runtime", {"11": "11.0", "12": "12", "13": "13"}),
    "libcublas": _CudaPart("libcublas", "cublas", {"11": "11", "12": "12", "13": "13"}),
    "libcublasLt": _CudaPart("libcublas", "cublas", {"11": "11", "12": "12", "13": "13"}),
    "libcufft": _CudaPart("libcufft", "cufft", {"11": "10", "12": "11", "13": "12"}),
    "libcusparse": _CudaPart("libcusparse", "cusparse", {"11": "11", "12": "12", "13": "12"}),
    "libnvrtc": _CudaPart("cuda-nvrtc", "cuda-nvrtc", {"11": "11.2", "12": "12", "13": "13"}),
    "libnvJitLink": _CudaPart("libnvjitlink", "nvjitlink", {"12": "12", "13": "13"}),
    "libcurand": _CudaPart("libcurand", "curand", {"11": "10", "12": "10", "13": "10"}),
    "libcusolver": _CudaPart("libcusolver", "cusolver", {"11": "11", "12": "11", "13": "12"}),
}
_CUDNN_MAJORS = (8, 9)
DEBUG_RUNTIME = "{msvcp140*d,vcruntime140*d,ucrtbased}.dll"
# A driver must match the user's hardware and kernel, so only the host can supply one.
_DRIVERS = {
    "{" + ",".join(DRIVERS.split()) + "}": Need(host="the NVIDIA driver"),
    "libamdhip64.so*": Need(host="ROCm", search=("/opt/rocm/lib",)),
    "libOpenCL.so*": Need(conda="ocl-icd", host="an OpenCL driver"),
    "{OpenCL,vulkan-1}.dll": Need(host="the graphics driver"),
    "lib{EGL,GLX,OpenGL,GLESv2}.so.*": Need(host="the graphics driver"),
    "libvulkan.so.1": Need(conda="libvulkan-loader", host="a Vulkan driver"),
    "libze_loader.so.1": Need(conda="level-zero", host="a Level Zero driver"),
}
# Here `host` is only the usual answer, which a person has to give.
_OTHERS = {
    DEBUG_RUNTIME: Need(host="the debug runtime of Visual Studio"),
    "libc++_shared.so": Need(host="the app, which ships the copy from the NDK"),
    "{libstdc++.so.6,libgcc_s.so.1}": Need(host="the system packages libstdc++ and libgcc"),
    # A bundled copy would not know where the system has its certificates.
    "lib{ssl,crypto}.so.3": Need(conda="openssl >=3,<4", host="OpenSSL 3"),
    "lib{ssl,crypto}.so.1.1": Need(conda="openssl >=1.1.1,<1.2", host="OpenSSL 1.1"),
    "libgomp.so.1": Need(conda="libgomp"),
    "lib{omp,iomp5}.{so,dylib}": Need(conda="llvm-openmp"),
    "libgfortran.so.5": Need(conda="libgfortran5"),
    "{libtbb.so.12,libtbbmalloc.so.2}": Need(
        conda="tbb >=2021", pypi="tbb>=2021", folder="../../../lib"
    ),
    "libzstd.so.1": Need(conda="zstd"),
    "libbz2.so.1.0": Need(conda="bzip2"),
    "liblzma.so.5": Need(conda="liblzma"),
    "{libz.1.dylib,zlib.dll}": Need(conda="libzlib"),
    # manylinux promises these, so only conda packages need a supplier.
    "libz.so.1": Need(conda="libzlib"),
    "libexpat.so.1": Need(conda="libexpat"),
    "libGL.so.1": Need(conda="libgl"),
    "libX11.so.6": Need(conda="xorg-libx11"),
    "libXext.so.6": Need(conda="xorg-libxext"),
    "lib{glib,gobject,gthread}-2.0.so.0": Need(conda="libglib"),
}


def cuda_major(needed: Iterable[str]) -> str:
    """The CUDA release that these SONAMEs belong to, if they leave just one that is known."""
    possible = {*_KNOWN_CUDA, "13"}
    for name in needed:
        library, _, ending = name.partition(".so.")
        if ending and library in _CUDA_PARTS:
            sonames = _CUDA_PARTS[library].sonames
            fitting = {major for major in sonames if sonames[major] == ending}
            # An unlisted SONAME, as of an early CUDA 11, leaves the question to the others.
            possible &= fitting or possible
    if len(possible) == 1 and possible.issubset(_KNOWN_CUDA):
        return possible.pop()
    return ""


def known_need(name: str, cuda: str) -> Need | None:
    """The usual suppliers of a library. `cuda` is the SDK's `cuda_major`."""
    if cuda and (need := _cuda_need(name, cuda)):
        return need
    return _looked_up(name, _OTHERS)


def driver_need(name: str) -> Need | None:
    return _looked_up(name, _DRIVERS)


def _looked_up(name: str, needs: dict[str, Need]) -> Need | None:
    for glob, need in needs.items():
        if fits(name.lower(), glob.lower()):
            return need
    return None


def needs_cuda_package(names: Iterable[str], cuda: str) -> bool:
    """Whether any of these libraries comes from a package that is built for one CUDA release."""
    return bool(cuda) and any(_cuda_need(name, cuda) for name in names)


def _cuda_need(name: str, cuda: str) -> Need | None:
    library, _, ending = name.partition(".so.")
    part = _CUDA_PARTS.get(library)
    if part and part.sonames.get(cuda) == ending:
        if cuda == "11":
            return _nvidia("cudatoolkit >=11,<12", part.pypi, cuda)
        # The package's major version is the number in its SONAME.
        return _nvidia(f"{part.conda} {_releases_of(int(ending))}", part.pypi, cuda)
    for major in _CUDNN_MAJORS:
        if fits(name, f"libcudnn*.so.{major}"):
            return _nvidia(f"cudnn {_releases_of(major)}", "cudnn", cuda, _releases_of(major))
    if name == "libnccl.so.2":
        return _nvidia("nccl", "nccl", cuda)
    return None


def _releases_of(major: int) -> str:
    return f">={major},<{major + 1}"


def _nvidia(conda: str, part: str, cuda: str, versions: str = "") -> Need:
    """A need that one of NVIDIA's wheels meets."""
    folder = f"nvidia/{part.replace('-', '_')}/lib"
    return Need(conda=conda, pypi=f"nvidia-{part}-cu{cuda}{versions}", folder=folder)
