"""Edits ELF files with patchelf."""

import os
import shutil
import subprocess
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from generator.archives.tree import Member, Scratch
from generator.binaries.elf import DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, Elf
from generator.binaries.elf_sections import with_section_headers
from generator.binaries.model import Binary, CannotEdit, Edit
from generator.model.platforms import Platform


class _Budget:
    """Bounds the bytes being edited at once: patchelf holds up to twice its file in memory."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._used = 0
        self._changed = threading.Condition()

    @contextmanager
    def take(self, size: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + size <= self._limit)
            self._used += size
        try:
            yield
        finally:
            with self._changed:
                self._used -= size
                self._changed.notify_all()


_BUDGET = _Budget(1 << 30)


def relink(
    member: Member, binary: Binary, edit: Edit, platform: Platform, scratch: Scratch
) -> Member:
    rpath = _rpath_options(binary, edit, platform)
    names = ["--set-soname", edit.soname] if edit.soname not in ("", binary.soname) else []
    names += [word for pair in edit.rename_needed for word in ("--replace-needed", *pair)]
    names += [word for name in edit.add_needed for word in ("--add-needed", name)]
    stack = ["--clear-execstack"] if edit.clear_execstack and binary.executable_stack else []
    if not (rpath or names or stack):
        return member
    with member.view() as data:
        elf = Elf(data)
        # patchelf overwrites the old rpath in place, and mends only one of two.
        remove_first = (binary.rpath and binary.runpath) or _rpath_shares_its_string(elf)
        source = member.content() if elf.section_count else with_section_headers(elf)
    output = scratch.new_path()
    if isinstance(source, bytes):
        output.write_bytes(source)
        source = output
    for options in (["--remove-rpath"] if rpath and remove_first else [], stack, names + rpath):
        if options:
            with _BUDGET.take(member.size):
                _patchelf(options, source, output, platform)
            source = output
    return Member.of(output, executable=True)


def _rpath_options(binary: Binary, edit: Edit, platform: Platform) -> list[str]:
    wanted = ["$ORIGIN" if folder == "." else f"$ORIGIN/{folder}" for folder in edit.rpath]
    present = [entry.rstrip("/") for entry in (*binary.rpath, *binary.runpath)]
    if "$ORIGIN" in present and "$ORIGIN" not in wanted:
        wanted.append("$ORIGIN")  # The file may open its neighbours by name.
    # RUNPATH loses to LD_LIBRARY_PATH, but it is all that Android reads.
    android = platform.os == "android"
    if present == wanted and not (binary.rpath if android else binary.runpath):
        return []
    if not wanted:
        return ["--remove-rpath"]
    return ["--set-rpath", ":".join(wanted), *([] if android else ["--force-rpath"])]


def _rpath_shares_its_string(elf: Elf) -> bool:
    """Linkers store a name that is the tail of another only once."""
    starts = [elf.tags[tag] for tag in (DT_RPATH, DT_RUNPATH) if tag in elf.tags]
    if not starts:
        return False
    end = elf.data.find(b"\0", elf.strings + starts[0]) - elf.strings
    begin = elf.data.rfind(b"\0", elf.strings, elf.strings + starts[0]) - elf.strings
    others = (
        *(row[0] for row in elf.symbol_rows()),
        *(value for tag, value in elf.entries if tag in (DT_NEEDED, DT_SONAME)),
        *(version for _, version, _ in elf.version_needs()),
        *elf.version_definitions(),
    )
    return any(begin < index < end for index in others)


def _patchelf(options: list[str], source: Path, output: Path, platform: Platform) -> None:
    # The pinned one beside this Python comes first: other versions write other bytes.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    program = shutil.which("patchelf", path=folders)
    if program is None:
        raise CannotEdit("editing it takes patchelf. Install patchelf>=0.19.2,<0.20.")
    command = [program, "--page-size", str(platform.page_size), *options, "--output", str(output)]
    done = subprocess.run([*command, str(source.absolute())], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        raise CannotEdit(
            f"patchelf could not edit it into {output.parent} ({cause}). Check the space there; "
            "if the file cannot be edited, give its rule `unmodified = true`."
        )
