"""The table of growth: made-up inputs of any size, in the shapes that are hardest on sdkpack.

A shape's function fills a folder, and returns the arguments of the command to time.
"""

import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, header, row
from benchmarks.inputs import Case
from generator import api

_RECIPE = """\
platforms = ["linux-64"]
package = { name = "NAME", version = "1.0", license = "MIT" }
sources.sdk.path = "sdk"
"""
_LIBRARIES = '[[files]]\nmatch = "lib/*"\nrole = "library"\n'


def _link(path: Path, needs: list[Path]) -> Path:
    """A library whose function calls those of its needs, which no rpath leads to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    calls = "".join(f"call {need.stem}@PLT\n" for need in needs)
    code = f'.globl {path.stem}\n{path.stem}:\n{calls}ret\n.section .note.GNU-stack,""\n'
    subprocess.run(["as", "-o", f"{path}.o"], input=code, text=True, check=True)
    command = ["ld", "-shared", "-soname", path.name, "-o", path, f"{path}.o", *needs]
    subprocess.run(command, check=True)
    Path(f"{path}.o").unlink()
    return path


def _graph(folder: Path, count: int, most_needs: int) -> list[Path]:
    chance, made = random.Random(0), []
    for number in range(count):
        needs = made[-1:] + chance.sample(made[:-1], min(len(made[:-1]), most_needs - 1))
        made.append(_link(folder / f"sdk/lib/lib{number}.so", needs))
    return made


def _recipe(folder: Path, text: str, name: str = "sdk") -> Path:
    path = folder / f"{name}.toml"
    path.write_text(_RECIPE.replace("NAME", name) + text)
    return path


def graph(folder: Path, count: int) -> str:
    _graph(folder, count, most_needs=10)
    return f"build {_recipe(folder, _LIBRARIES)}"


def verified_graph(folder: Path, count: int) -> str:
    _graph(folder, count, most_needs=10)
    api.build(_recipe(folder, _LIBRARIES), out=folder / "dist")
    return f"verify --static {folder / 'dist'}"


def chain(folder: Path, count: int) -> str:
    _graph(folder, count, most_needs=1)
    return f"build {_recipe(folder, _LIBRARIES)}"


def plugins(folder: Path, count: int) -> str:
    libraries = _graph(folder, count // 2, most_needs=3)
    for number, library in enumerate(libraries):
        _link(folder / f"sdk/lib/plugins/plugin{number}.so", [library])
    return f"init {folder / 'sdk'} --name sdk --version 1.0 --license MIT"


def packaged_plugins(folder: Path, count: int) -> str:
    plugins(folder, count)
    rules = _LIBRARIES + '[[files]]\nmatch = "lib/plugins/*"\nrole = "plugin"\n'
    return f"build {_recipe(folder, rules)}"


def _headers(folder: Path, count: int) -> None:
    for number in range(count):
        (headers := folder / f"sdk/include/d{number}").mkdir(parents=True)
        for name in range(20):
            (headers / f"{name}.h").write_text("")


def folder_links(folder: Path, count: int) -> str:
    _headers(folder, count)
    for number in range(count):
        (folder / f"sdk/include/l{number}").symlink_to(f"d{number}")
    rule = '[[files]]\nmatch = "include/**"\nrole = "header"\n'
    return f"build {_recipe(folder, rule)}"


def rules(folder: Path, count: int) -> str:
    _headers(folder, count)
    rule = '[[files]]\nmatch = "include/d{0}/**"\nrole = "header"\nto = "d{0}"\n'
    return f"build {_recipe(folder, ''.join(map(rule.format, range(count))))}"


def variants(folder: Path, count: int) -> str:
    _graph(folder, 1, most_needs=1)
    names = "".join(f"variants.v{number} = {{}}\n" for number in range(count))
    return f"feedstock {_recipe(folder, names + _LIBRARIES)} --engine --out feedstock"


def recipes(folder: Path, count: int) -> str:
    for number in range(count):
        needs = "".join(f'needs."lib{n}.so".recipe = "r{n}.toml"\n' for n in range(number))
        last = _recipe(folder, needs + _LIBRARIES, f"r{number}")
    return f"list {last}"


class Shape(NamedTuple):
    words: str
    make: Callable[[Path, int], str]
    count: int  # The small size. The large one is ten times that.


SHAPES = (
    Shape("libraries with 10 needs each, `build`", graph, 50),
    Shape("the same, `verify --static`", verified_graph, 50),
    Shape("libraries in a chain, `build`", chain, 50),
    Shape("libraries of which half are plugins, `init`", plugins, 50),
    Shape("the same, `build`", packaged_plugins, 50),
    Shape("folders of headers with a link each, `build`", folder_links, 200),
    Shape("folders with a rule each, `build`", rules, 200),
    Shape("variants, `feedstock --engine`", variants, 200),
    Shape("recipes that each need all the earlier ones, `list`", recipes, 10),
)


def growth(bench: Bench, cases: list[Case]) -> Iterator[str]:
    yield header("ten times the", "from", "CPU time", "memory")
    for shape in SHAPES:
        timings = []
        for count in (shape.count, 10 * shape.count):
            with tempfile.TemporaryDirectory() as folder:
                timings.append(bench.time(f"exec sdkpack {shape.make(Path(folder), count)}"))
        one, ten = timings
        ratios = (ten.cpu_seconds / one.cpu_seconds, ten.own_memory / one.own_memory)
        yield row(shape.words, shape.count, *(f"{ratio:.1f}x" for ratio in ratios))
