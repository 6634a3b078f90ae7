"""`python -m generator.standalone fetch|install FOLDER`, as the rendered scripts call it."""

import sys
from pathlib import Path

from generator.base.errors import reported
from generator.standalone.cell import fetch, install_into_prefix, needs_fetching, read_plan


def main(command: str, folder_name: str) -> None:
    folder = Path(folder_name).resolve()
    if command == "install":
        install_into_prefix(folder)
    else:
        for source in filter(needs_fetching, read_plan(folder).sources):
            fetch(source, folder.parent / "sources")


with reported():
    main(*sys.argv[1:])
