"""Prints the tables of docs/performance.md."""

import argparse

from benchmarks.bench import Bench
from benchmarks.building import conda, scaling, sizes, wheels
from benchmarks.commands import commands, scripts
from benchmarks.growth import growth
from benchmarks.inputs import CASES
from benchmarks.releasing import release, verify

TABLES = {
    table.__name__: table
    for table in (release, wheels, conda, sizes, verify, scripts, commands, scaling, growth)
}

parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
parser.add_argument("--table", action="append", choices=TABLES)
parser.add_argument("--case", action="append", choices=CASES)
arguments = parser.parse_args()
bench = Bench()
for table in arguments.table or TABLES:
    for line in TABLES[table](bench, [CASES[name] for name in arguments.case or CASES]):
        print(line, flush=True)
