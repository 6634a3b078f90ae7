"""Seeded random pairs of releases. The real linker and the real loader judge `diff`'s verdict."""

import copy
import os
import random
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import write

SEEDS = range(int(os.environ.get("SDKPACK_TEST_SEEDS", "30")))
# The versions that a symbol may have. Two @ mark the default.
VERSIONS = [[""], ["@@V1"], ["@@V2"], ["@V1", "@@V2"], ["@V1"], ["@V2"]]


@dataclass
class Shared:
    name: str
    symbols: dict
    soname: str
    file: str
    links: set
    versions: set = field(default_factory=set)  # Those that it defines although no symbol has one.
    needs: list = field(default_factory=list)
    calls: set = field(default_factory=set)

    @property
    def asked_name(self):
        return self.soname or self.link_name

    @property
    def link_name(self):
        return f"lib{self.name}.so" if f"lib{self.name}.so" in self.links else self.soname

    def write_to(self, folder):
        kept = "__attribute__((used)) static void *"
        code = [f"void {name}(void); {kept}use_{name} = {name};" for name in sorted(self.calls)]
        defined = set(self.versions)
        for name, versions in self.symbols.items():
            for number, version in enumerate(versions):
                inner = f"inner_{name}_{number}" if version else name
                code.append(f"void {inner}(void) {{}}")
                if version:
                    code.append(f'__asm__(".symver {inner},{name}{version}");')
                    defined.add(version.strip("@"))
        script = "".join(f"{one} {{ local: inner_*; }};" for one in sorted(defined))
        flags = ["-nostdlib", f"-L{folder}", "-Wl,--no-as-needed"]
        flags += [f"-l:{need.link_name}" for need in self.needs]
        flags += [f"-Wl,--version-script={write('versions', script)}"] if script else []
        library(folder / self.file, "\n".join(code), soname=self.soname, flags=flags)
        for link in self.links - {self.file}:
            (folder / link).symlink_to(self.file)


@dataclass
class Release:
    shared: list  # Each comes after those that it needs.
    static: dict  # The symbols of each, by its file name.
    lost_links: set = field(default_factory=set)

    def write_to(self, folder):
        folder.mkdir(parents=True)
        for one in self.shared:
            one.write_to(folder)
        for name, symbols in self.static.items():
            code = "".join(f"void {symbol}(void) {{}}" for symbol in symbols)
            run("gcc", "-xc", "-c", "-", "-o", "member.o", input=code + "static int filler;")
            run("ar", "rcs", folder / name, "member.o")
        for link in self.lost_links:
            if (folder / link).is_symlink():
                (folder / link).unlink()


def random_shared(chance, name):
    choices = chance.choice([[[""]], [["@@V1"]], VERSIONS])
    symbols = {f"{name}{number}": chance.choice(choices) for number in range(3)}
    plain = f"lib{name}.so"
    soname = chance.choice([plain, f"{plain}.1", f"{plain}.1", f"lib{name}-20240115.so", ""])
    file = chance.choice([soname or plain, f"{plain}.1.0"])
    links = {soname, plain} if not soname or chance.random() < 0.8 else {soname}
    return Shared(name, symbols, soname, file, links - {""})


def random_release(chance):
    core, acme = random_shared(chance, "core"), random_shared(chance, "acme")
    acme.needs = [core] * (chance.random() < 0.7)
    return Release([core, acme], {"libtool.a": ["tool0", "tool1"]} if chance.random() < 0.4 else {})


def change(chance, release):
    """One of the things that vendors do. Some of them are harmless."""
    core, one = release.shared[0], chance.choice(release.shared)
    symbol = chance.choice([*one.symbols, "fresh"])
    match chance.randrange(14):
        case 0:
            one.symbols.pop(symbol, None)
        case 1 | 2:
            one.symbols[symbol] = chance.choice(VERSIONS)
        case 3:  # A symbol moves, and its version may stay defined.
            one.versions |= chance.choice([set(), {"V1", "V2"}])
            moved = one.symbols.pop(symbol, [""])
            core.symbols[symbol] = chance.choice([moved, [""]])
        case 4:
            one.symbols = {name: chance.choice([[""], ["@@V1"]]) for name in one.symbols}
        case 5 if one.soname:
            one.file = f"lib{one.name}.so.1.1"
        case 6 | 7 if one.soname:  # Another SONAME. The old one may stay as a link or as a library.
            old, fate = copy.copy(one), chance.choice(["gone", "link", "library"])
            old.symbols, old.links = dict(one.symbols), {one.soname}
            dated = "20240115" in one.soname
            one.soname = f"lib{one.name}-20250301.so" if dated else f"lib{one.name}.so.2"
            one.file, one.links = one.soname, one.links - {old.soname} | {one.soname}
            if fate == "link":
                one.links.add(old.soname)
            elif fate == "library" and old.soname != one.soname:
                release.shared.append(old)
        case 8:
            release.lost_links.add(chance.choice(sorted(one.links)))
        case 9:
            release.static = chance.choice([{}, {"libtool.a": ["tool0"]}, {"libtool2.a": []}])
        case 10:
            release.static["libtool.a"] = ["tool0", "tool1", "tool2"]
        case 11 if one is not core:
            one.needs = [] if one.needs else [core]
        case 12:
            one.calls.add(chance.choice(["core0", "nowhere"]))
        case 13:
            one.versions.add(chance.choice(["V1", "V2"]))


def succeeds(*command, **variables):
    """A warning of the loader's, such as that a library has no versions, counts as a failure."""
    done = subprocess.run(command, capture_output=True, env=os.environ | variables, check=False)
    return not done.returncode and not (variables and done.stderr)


def links(unit, name, folder, program):
    options = [f"-L{folder}", f"-Wl,-rpath-link,{folder},--no-as-needed", f"-l:{name}"]
    return succeeds("gcc", unit, *options, "-o", program)


def runs(program, folder):
    return succeeds(f"./{program}", LD_LIBRARY_PATH=str(folder), LD_BIND_NOW="1")


def user_of(symbols, *, with_old_versions):
    """An object file that uses every symbol. Only a program from long ago has the old versions."""
    code = ["int main(void) { return 0; }"]
    for name, versions in symbols.items():
        for number, version in enumerate(versions):
            is_default = not version or version.startswith("@@")
            if is_default or with_old_versions:
                inner = name if is_default else f"inner_{name}_{number}"
                code.append(f"void {inner}(void); void *use_{name}_{number} = {inner};")
                code += [] if is_default else [f'__asm__(".symver {inner},{name}{version}");']
    unit = f"user{int(with_old_versions)}.o"
    run("gcc", "-xc", "-c", "-", "-o", unit, input="\n".join(code))
    return unit


def really_breaks(release, old, new):
    """None if the old release does not work by itself."""
    users = {one.link_name: one.symbols for one in release.shared}
    users |= {name: dict.fromkeys(symbols, ("",)) for name, symbols in release.static.items()}
    verdicts = []
    for name, symbols in users.items():
        unit = user_of(symbols, with_old_versions=True)
        if not (links(unit, name, old, "before") and runs("before", old)):
            return None
        if any(version.count("@") == 1 for versions in symbols.values() for version in versions):
            unit = user_of(symbols, with_old_versions=False)
        verdicts.append(
            runs("before", new) and links(unit, name, new, "after") and runs("after", new)
        )
    return not all(verdicts)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_is_that_of_a_real_link_and_load(seed):
    chance = random.Random(seed)
    first = random_release(chance)
    second = copy.deepcopy(first)
    for _ in range(chance.choice([1, 1, 2, 3])):
        change(chance, second)
    first.write_to(Path("first/lib"))
    second.write_to(Path("second/lib"))
    assert api.diff("first", "second").breaks == really_breaks(first, "first/lib", "second/lib")
    backwards = really_breaks(second, "second/lib", "first/lib")
    assert backwards in (None, api.diff("second", "first").breaks)
