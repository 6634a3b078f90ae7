"""Calls a foreign library's C++ functions, through a compiled shim."""

from pathlib import Path

from generator.model.platforms import PLATFORMS
from generator.probes import load_test
from generator.verify.emulation import emulator_for
from tests.support.compilers import library


def call_under_emulator(platform, path, shim, function, expected):
    """Fails unless `function`, which the C++ text `shim` defines, returns `expected`."""
    windows = platform.startswith("win")
    name = Path("shim.dll" if windows else "libshim.so").absolute()
    library(name, shim, *[path] * windows, platform=platform, cxx=True)
    emulator = emulator_for(PLATFORMS[platform], [])
    paths = [emulator.path_of(file) for file in (path, name)]
    load_test.call(paths, function, expected, probe=emulator.command, env=emulator.environment)
