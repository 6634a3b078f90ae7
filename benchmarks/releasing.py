"""The tables of `verify`, and of a whole release."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import WARM_CACHE, WORK, Bench, header, row, seconds, small_and_large, speed
from benchmarks.inputs import CASES, Case

MATRIX = [CASES[name] for name in ("graphengine", "fast-tokenizer", "arrow", "paddle-inference")]


def verify(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("both formats", "`verify`", "`auditwheel show`, `conda-build --test`", "speed")
    ours = f"{WARM_CACHE} sdkpack verify --strict {WORK / 'kept'}"
    theirs = peers.verifiers(WORK / "kept")
    bench.output_of(peers.sdkpack(bench.recipe(CASES["fast-tokenizer"])))
    bench.run(f"{ours}; {theirs}")  # To fill their caches of tools.
    for case in small_and_large(cases):
        bench.output_of(peers.sdkpack(_recipe_of(bench, [case])))
        mine, peer = bench.run(ours), bench.run(theirs)
        yield row(case.name, seconds(mine), seconds(peer), speed(mine, peer))


def release(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("a whole release", "sdkpack", "the peers", "speed")
    warm_up = [CASES["torch-headers"]]
    bench.run(_our_release(bench, warm_up))
    bench.run(peers.release(warm_up, WORK))
    ours, theirs = bench.run(_our_release(bench, MATRIX)), bench.run(peers.release(MATRIX, WORK))
    name = f"{len(MATRIX)} variants in both formats"
    yield row(name, seconds(ours), seconds(theirs), speed(ours, theirs))


def _our_release(bench: Bench, cases: list[Case]) -> str:
    return f"""{WARM_CACHE}
        sdkpack build {_recipe_of(bench, cases)} --variant '*'
        sdkpack verify --strict dist
        sdkpack publish dist --to index
    """


def _recipe_of(bench: Bench, cases: list[Case]) -> Path:
    """With a variant for each case."""
    text = CASES["graphengine"].recipe(cases[0].archive(WORK))
    for case in cases:
        text += f'[variants.{case.name}]\nsources.sdk.path = "{case.archive(WORK)}"\n'
        text += "".join(f'needs."{name}".host = "the host"\n' for name in case.outside)
        text += f"floors.cpu_features = {list(case.cpu_features)}\n"
    return bench.saved("release", text)
