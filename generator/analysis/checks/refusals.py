"""No binary has a trait for which Android's or Apple's loader refuses it.

Neither loader can be run here, so this is all that stands for a real load on those platforms.
"""

from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.binaries import Trait
from generator.model.platforms import OS, BinaryFormat

# The levels are those that an app targets. Stores take no app that targets less than these.
_BY_ANDROID = {
    Trait.TEXT_RELOCATIONS: "it has text relocations, which Android refuses from API 23",
    Trait.WRITABLE_CODE: "it has writable code, which Android refuses from API 26",
    Trait.UNSOUND_SECTIONS: "its section headers are missing or wrong, which Android refuses from "
    "API 24",
    Trait.FIXED_ADDRESS: "it is not position-independent, which Android refuses from API 21",
}
_BY_DYLD = {
    Trait.REPEATED_RPATH: "it has a duplicate LC_RPATH, which dyld refuses",
    Trait.REPEATED_NEED: "it links one library twice, which dyld refuses",
    Trait.NO_NEEDS: "it links no library, not even libSystem, which dyld refuses",
    Trait.NO_UUID: "it has no LC_UUID, which dyld refuses",
    Trait.NO_INSTALL_NAME: "it has no install name, which dyld refuses",
    Trait.WRITABLE_CODE: "its __TEXT segment is writable, which dyld refuses",
}


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find the traits that the platform's loader refuses."""
    contents = simulation.contents
    refusals = {}
    if contents.platform.os == OS.ANDROID:
        refusals = _BY_ANDROID
    elif contents.platform.binary_format == BinaryFormat.MACHO:
        refusals = _BY_DYLD
    advice = "" if contents.foreign else " Get a build without that, or leave it out."
    for path, binary in contents.loadable().items():
        for trait, refusal in refusals.items():
            if trait in binary.traits:
                yield Finding(path, f"{refusal}.{advice}")
