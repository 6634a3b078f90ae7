"""What the tables share: the tools, the timings so far, and the form of a row."""

import shutil
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import peers
from benchmarks.inputs import Case
from benchmarks.timing import Timing, timed

WORK = user_cache_path("sdkpack-benchmarks")
# For `verify`, whose Pythons, sysroots and channel listings a user downloads only once.
WARM_CACHE = f"export SDKPACK_CACHE_DIR={WORK / 'tools'};"
# Quick commands are run again within this budget, and the best time counts.
REPEAT_SECONDS, MOST_RUNS = 6, 5


class Bench:
    def __init__(self) -> None:
        self.environment = peers.install(WORK)
        self.timings: dict[tuple[str, str], Timing] = {}

    def run(self, script: str, before: str = "") -> Timing:
        return timed(script, WORK / "run", self.environment, before)

    def time(self, script: str, before: str = "") -> Timing:
        """A script that several tables show is timed once."""
        if (script, before) not in self.timings:
            runs: list[Timing] = []
            while sum(run.seconds for run in runs) < REPEAT_SECONDS and len(runs) < MOST_RUNS:
                runs.append(self.run(script, before))
            self.timings[script, before] = min(runs, key=lambda run: run.seconds)
        return self.timings[script, before]

    def recipe(self, case: Case, archive: Path | None = None, variants: int = 0) -> Path:
        archive = archive or case.archive(WORK)
        return self.saved(f"{archive.name}-{variants}", case.recipe(archive, variants))

    def saved(self, name: str, recipe: str) -> Path:
        path = WORK / "recipes" / f"{name}.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(recipe)
        return path

    def output_of(self, script: str) -> Path:
        self.run(script)
        shutil.rmtree(WORK / "kept", ignore_errors=True)
        return (WORK / "run/out").rename(WORK / "kept")


def small_and_large(cases: list[Case]) -> list[Case]:
    return [cases[-1], cases[0]][: len(cases)]


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*cells: str) -> str:
    return f"\n{row(*cells)}\n" + "|---" * len(cells) + "|"


def seconds(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s"


def speed(ours: Timing, theirs: Timing) -> str:
    return f"{theirs.seconds / ours.seconds:.1f}x"
