"""Prints the tables of docs/performance.md."""

import argparse
import os
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import peers
from benchmarks.inputs import CASES, Case
from benchmarks.timing import Timing, timed
from generator.pack.levels import LEVELS

WORK = user_cache_path("sdkpack-benchmarks")
# Quick commands are run again within this budget, and the best time counts.
REPEAT_SECONDS, MOST_RUNS = 6, 5


class Bench:
    def __init__(self) -> None:
        self.environment = peers.install(WORK)
        self.timings: dict[str, Timing] = {}

    def time(self, script: str) -> Timing:
        """A script that several tables show is timed once."""
        if script not in self.timings:
            self.timings[script] = self.best_of(script)
        return self.timings[script]

    def best_of(self, script: str) -> Timing:
        runs: list[Timing] = []
        while sum(run.seconds for run in runs) < REPEAT_SECONDS and len(runs) < MOST_RUNS:
            runs.append(timed(script, WORK / "run", self.environment))
        return min(runs, key=lambda run: run.seconds)

    def recipe(self, case: Case, archive: Path | None = None, variants: int = 0) -> Path:
        archive = archive or case.archive(WORK)
        path = WORK / "recipes" / f"{archive.name.partition('.')[0]}-{variants}.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(case.recipe(archive, variants))
        return path

    def output_of(self, script: str) -> Path:
        timed(script, WORK / "run", self.environment)
        shutil.rmtree(WORK / "kept", ignore_errors=True)
        return (WORK / "run/out").rename(WORK / "kept")


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*cells: str) -> str:
    return f"\n{row(*cells)}\n" + "|---" * len(cells) + "|"


def shown(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s" + (f", {timing.size / 1e6:.1f} MB" if timing.size else "")


def versus(ours: Timing, theirs: Timing) -> tuple[str, ...]:
    size = f"{ours.size / theirs.size - 1:+.1%}"
    return shown(ours), shown(theirs), f"{theirs.seconds / ours.seconds:.1f}x", size


def wheels(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("wheel", "sdkpack", "the chain", "speed", "size", "our memory")
    for case in cases:
        ours = bench.time(peers.sdkpack(bench.recipe(case), "--format wheel"))
        theirs = bench.time(peers.wheel_chain(case, case.archive(WORK)))
        yield row(case.name, *versus(ours, theirs), f"{ours.own_memory / 1e6:.0f} MB")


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
        ratio = f"{equal.seconds / ours.seconds:.1f}x"
        yield row(case.name, *versus(ours, theirs), ratio, f"{ours.own_memory / 1e6:.0f} MB")


def sizes(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("conda", *LEVELS, "conda-build")
    for case in cases[:3]:
        options = (f"--format conda --compression {name}" for name in LEVELS)
        ours = [bench.time(peers.sdkpack(bench.recipe(case), option)) for option in options]
        theirs = bench.time(peers.conda_build(case.archive(WORK)))
        yield row(case.name, *map(shown, (*ours, theirs)))


def interfaces(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("task", "input", "sdkpack", "beside", "its time", "speed")

    def beside(task: str, name: str, ours: str, other: str, theirs: str) -> str:
        mine, peer = bench.time(ours).seconds, bench.time(theirs).seconds
        return row(task, name, f"{mine:.2f} s", other, f"{peer:.2f} s", f"{peer / mine:.1f}x")

    render = "sdkpack render --variant gpu-cu116"
    yield beside(
        "`render`", "gpu-cu116", render, "`conda-build --version`", "conda-build --version"
    )
    for case in (cases[0], cases[-1]):
        recipe, archive = bench.recipe(case), case.archive(WORK)
        both, apart = peers.sdkpack(recipe), peers.sdkpack(recipe, "--format").removeprefix("exec")
        yield beside(
            "both formats", case.name, both, "one run each", f"{apart} wheel;{apart} conda"
        )
        as_tree = recipe.with_stem(f"{case.name}-tree")
        as_tree.write_text(case.recipe(archive, layout="tree"))
        yield beside("both, as a tree", case.name, peers.sdkpack(as_tree), "by roles", both)
        wheel = next(bench.output_of(both).glob("*.whl"))
        verify, show = f"sdkpack verify --static {wheel}", f"auditwheel show {wheel}"
        yield beside("`verify --static`", case.name, verify, "`auditwheel show`", show)
        api = f'python -c \'from generator import api; api.build("{recipe}", out="out")\''
        yield beside("`api.build`", case.name, api, "the command", both)
        untar = f"tar -xzf {archive}"
        init = f"sdkpack init {archive} --name sdk --version 1 --license MIT"
        yield beside("`init`", case.name, init, "`tar -xzf`", untar)
        yield beside("`inspect`", case.name, f"sdkpack inspect {archive}", "`tar -xzf`", untar)
        script = f"sdkpack render {recipe}; rendered/*/*/*/wheel/build_wheel.sh out"
        chain = peers.wheel_chain(case, archive)
        yield beside("`build_wheel.sh`", case.name, script, "the chain", chain)
        plain = script.replace("render ", "render --plain ")
        yield beside("the plain `build_wheel.sh`", case.name, plain, "the chain", chain)
        project = f"sdkpack render {recipe}; python -m build -wnx -o out rendered/*/*/*/wheel"
        yield beside("the engine form, tools installed", case.name, project, "the chain", chain)
    publish = f"sdkpack publish {WORK / 'kept'} --to"
    crowded = _index_of(1000, bench)
    forget = f"rm -rf {crowded}/simple/sdk {crowded}/conda/*/sdk-*"
    into = "an index of 1,000", f"{forget}; {publish} {crowded}"
    yield beside("`publish`", *into, "into an empty one", f"{publish} index")


def _index_of(count: int, bench: Bench) -> Path:
    """A published folder of small packages, half of them wheels."""
    index = WORK / f"index-{count}"
    if not index.exists():
        (WORK / "small/include").mkdir(parents=True, exist_ok=True)
        (WORK / "small/include/small.h").write_text("")
        text = CASES["graphengine"].recipe(WORK / "small", count // 2)
        recipe = WORK / "recipes/small.toml"
        recipe.write_text(text.replace('name = "sdk"', 'name = "small"'))
        fill = f"sdkpack build {recipe} --variant '*'; sdkpack publish dist --to {index}"
        timed(fill, WORK / "run", bench.environment)
    return index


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


TABLES = {table.__name__: table for table in (wheels, conda, sizes, interfaces, scaling)}

parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
parser.add_argument("--table", action="append", choices=TABLES)
parser.add_argument("--case", action="append", choices=CASES)
arguments = parser.parse_args()
bench = Bench()
for table in arguments.table or TABLES:
    for line in TABLES[table](bench, [CASES[name] for name in arguments.case or CASES]):
        print(line, flush=True)
