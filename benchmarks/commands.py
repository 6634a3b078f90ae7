"""The tables of the rendered scripts, and of every other command."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import peers
from benchmarks.bench import WORK, Bench, header, row, seconds, small_and_large, speed
from benchmarks.inputs import CASES, Case


class Pair(NamedTuple):
    """Two scripts for one task. `before` prepares the folder of each, and is not timed."""

    task: str
    ours: str
    other: str
    theirs: str
    before: str = ""


def scripts(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("`build_wheel.sh`", "input", "the chain", "tools at hand", "installing them")
    script = "rendered/*/*/*/wheel/build_wheel.sh out"
    bare_python = Path(sys.base_prefix, "bin/python3")
    for case in small_and_large(cases):
        chain = bench.time(peers.wheel_chain(case, case.archive(WORK)))
        for form, option in (("engine", ""), ("plain", "--plain")):
            render = f"sdkpack render {option} {bench.recipe(case)}"
            ours = [bench.time(one, render) for one in (script, f"PYTHON={bare_python} {script}")]
            cells = (f"{seconds(one)}, {speed(one, chain)}" for one in ours)
            yield row(form, case.name, seconds(chain), *cells)


def commands(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("task", "input", "sdkpack", "beside", "its time", "speed")

    def shown(name: str, pair: Pair) -> str:
        ours, theirs = (bench.time(script, pair.before) for script in (pair.ours, pair.theirs))
        return row(pair.task, name, seconds(ours), pair.other, seconds(theirs), speed(ours, theirs))

    for case in small_and_large(cases):
        for pairs in (_building, _reading, _packages):
            yield from (shown(case.name, pair) for pair in pairs(bench, case))
    yield from (shown("an index of 1,000", pair) for pair in _crowded_index(bench))
    render, start = "sdkpack render --variant gpu-cu116", "conda-build --version"
    yield shown("gpu-cu116", Pair("`render`", render, f"`{start}`", start))


def _building(bench: Bench, case: Case) -> Iterator[Pair]:
    recipe = bench.recipe(case)
    both, one = peers.sdkpack(recipe), peers.sdkpack(recipe, "--format").removeprefix("exec")
    yield Pair("`build`, both formats", both, "one run each", f"{one} wheel;{one} conda")
    yield Pair("`build` again", both, "the first build", f"{both} --out first", before=both)
    tree = bench.saved(f"{case.name}-tree", case.recipe(case.archive(WORK), layout="tree"))
    yield Pair("`build`, as a tree", peers.sdkpack(tree), "by roles", both)
    api = f'python -c \'from generator import api; api.build("{recipe}", out="out")\''
    yield Pair("`api.build`", api, "the command", both)
    yield Pair("`build --dry-run`", peers.sdkpack(recipe, "--dry-run"), "`build`", both)
    yield Pair("`feedstock`", f"sdkpack feedstock {recipe} --out out", "`build`", both)


def _reading(bench: Bench, case: Case) -> Iterator[Pair]:
    archive = case.archive(WORK)
    init = "sdkpack init --name sdk --version 1 --license MIT"
    yield Pair("`inspect`", f"sdkpack inspect {archive}", "`tar -xzf`", f"tar -xzf {archive}")
    yield Pair("`init`", f"{init} {archive}", "`tar -xzf`", f"tar -xzf {archive}")
    deb, rpm = case.wrapped(WORK, ".deb"), case.wrapped(WORK, ".rpm")
    yield Pair("`init`, a .deb", f"{init} {deb}", "`dpkg-deb -x`", f"dpkg-deb -x {deb} sdk")
    yield Pair("`init`, an .rpm", f"{init} {rpm}", "`bsdtar -xf`", f"bsdtar -xf {rpm}")
    if case.earlier_release:
        earlier = case.earlier().archive(WORK)
        by_hand = "`tar`, `nm`, `diff`", peers.comparison(earlier, archive)
        yield Pair("`diff`", f"sdkpack diff {earlier} {archive} || [ $? = 1 ]", *by_hand)
        update = f"sdkpack update old.toml --version 2.0 --source sdk={archive}"
        yield Pair("`update`", update, *by_hand, f"cp {bench.recipe(case, earlier)} old.toml")


def _packages(bench: Bench, case: Case) -> Iterator[Pair]:
    packages = bench.output_of(peers.sdkpack(bench.recipe(case)))
    wheel = next(packages.glob("*.whl"))
    copy = f"cp -r {packages} {case.name}"  # The name keeps one case's timings from another's.
    static, show = f"sdkpack verify --static {wheel}", f"auditwheel show {wheel}"
    yield Pair("`verify --static`", static, "`auditwheel show`", show, copy)
    publish = f"sdkpack publish {case.name} --to index"
    yield Pair("`publish`", publish, "`cp` and the indexers", peers.publishing(case.name), copy)
    hashes = "find index -type f -exec sha256sum {} +"
    yield Pair("`published`", "sdkpack published index", "`sha256sum`", hashes, f"{copy};{publish}")


def _crowded_index(bench: Bench) -> Iterator[Pair]:
    """In a published folder of small packages, half of them wheels."""
    index = WORK / "index-1000"
    if not index.exists():
        (WORK / "small/include").mkdir(parents=True, exist_ok=True)
        (WORK / "small/include/small.h").write_text("")
        text = CASES["graphengine"].recipe(WORK / "small", 500)
        recipe = bench.saved("small", text.replace('name = "sdk"', 'name = "small"'))
        bench.run(f"sdkpack build {recipe} --variant '*'; sdkpack publish dist --to {index}")
    packages = bench.output_of(peers.sdkpack(bench.recipe(CASES["graphengine"])))
    copy, indexers = f"cp -a {index} index", ("the indexers", peers.INDEXERS)
    yield Pair("`publish`", f"sdkpack publish {packages} --to index", *indexers, copy)
    yield Pair("`yank`", "sdkpack yank small 1.0 --from index", *indexers, copy)
    hashes = "find index -type f -exec sha256sum {} +"
    yield Pair("`published`", "sdkpack published index", "`sha256sum`", hashes, copy)
