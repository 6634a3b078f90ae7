"""The tables of `build`."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import WORK, Bench, header, row, seconds, speed
from benchmarks.inputs import CASES, Case
from benchmarks.timing import Timing
from generator.pack.levels import LEVELS


def _shown(timing: Timing) -> str:
    return f"{seconds(timing)}, {timing.size / 1e6:.1f} MB"


def _versus(ours: Timing, theirs: Timing) -> tuple[str, ...]:
    size = f"{ours.size / theirs.size - 1:+.1%}"
    return _shown(ours), _shown(theirs), speed(ours, theirs), size


def wheels(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("wheel", "sdkpack", "the chain", "speed", "size", "our memory")
    inputs = [(case.name, case, case.archive(WORK)) for case in cases]
    if (case := CASES["tensorrt"]) in cases:
        inputs.append((f"{case.name}, as a zip", case, case.wrapped(WORK, ".zip")))
    for name, case, archive in inputs:
        ours = bench.time(peers.sdkpack(bench.recipe(case, archive), "--format wheel"))
        theirs = bench.time(peers.wheel_chain(case, archive))
        yield row(name, *_versus(ours, theirs), f"{ours.own_memory / 1e6:.0f} MB")


def conda(bench: Bench, cases: list[Case]) -> Iterator[str]:
    level = LEVELS["balanced"].zstd
    yield header(
        "conda", "sdkpack", "rattler-build", "speed", "size", f"both at zstd {level}", "our memory"
    )
    for case in cases:
        ours = bench.time(peers.sdkpack(bench.recipe(case), "--format conda"))
        theirs = bench.time(peers.rattler_build(case.archive(WORK)))
        equal = bench.time(
            peers.rattler_build(case.archive(WORK), f"--package-format conda:{level}")
        )
        memory = f"{ours.own_memory / 1e6:.0f} MB"
        yield row(case.name, *_versus(ours, theirs), speed(ours, equal), memory)


def sizes(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("conda", *LEVELS, "conda-build")
    for case in cases[:3]:
        options = (f"--format conda --compression {name}" for name in LEVELS)
        ours = [bench.time(peers.sdkpack(bench.recipe(case), option)) for option in options]
        theirs = bench.time(peers.conda_build(case.archive(WORK)))
        yield row(case.name, *map(_shown, (*ours, theirs)))


def scaling(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("ten times the", "time", "memory", "cores busy")
    headers, library = CASES["torch-headers"], CASES["fast-tokenizer"]
    for name, case, tenfold in (
        ("files", headers, bench.recipe(headers, _tenfold(headers))),
        ("bytes", library, bench.recipe(library, _tenfold(library))),
        ("cells", library, bench.recipe(library, variants=10)),
    ):
        one = bench.time(peers.sdkpack(bench.recipe(case)))
        ten = bench.time(peers.sdkpack(tenfold, "--variant '*'"))
        growth = (ten.seconds / one.seconds, ten.own_memory / one.own_memory)
        busy = f"{ten.cpu_seconds / ten.seconds:.1f} of {os.cpu_count()}"
        yield row(name, *(f"{ratio:.1f}x" for ratio in growth), busy)


def _tenfold(case: Case) -> Path:
    """The archive with nine more copies of its files, as headers so that none is merged away."""
    path = WORK / "inputs" / f"{case.name}-tenfold.tar.gz"
    if not path.exists():
        with tarfile.open(path, "w:gz", compresslevel=1) as tenfold:
            for copy in range(10):
                with tarfile.open(case.archive(WORK)) as original:
                    for info in (info for info in original if info.isfile()):
                        content = original.extractfile(info)
                        name = f"sdk/include/{copy}/{info.name}" if copy else info.name
                        tenfold.addfile(info.replace(name=name), content)
    return path
