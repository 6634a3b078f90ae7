"""`python -m generator.standalone fetch|install FOLDER`, as the rendered scripts call it."""

import sys
from pathlib import Path

from generator.base.errors import reported
from generator.standalone.cell import fetch, install_into_prefix, read_plan

with reported():
    command, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    if command == "install":
        install_into_prefix(folder)
    else:
        for source in read_plan(folder).sources:
            if source.kind in ("pypi", "conda"):
                fetch(source, folder.parent / "sources")
