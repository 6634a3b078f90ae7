"""Edits ELF files with patchelf."""

import os
import shutil
import subprocess
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from generator.archives.tree import Member, Scratch
from generator.binaries import elf_symbols
from generator.binaries.elf import DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, PT_LOAD, Elf
from generator.binaries.elf_sections import with_section_headers
from generator.binaries.model import Binary, CannotEdit
from generator.model.platforms import Platform
from generator.model.steps import Changes
from generator.model.tools import PATCHELF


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
_LARGEST_ALIGNMENT = 1 << 21  # A huge page. Anything more is damage.


def changes_for(member: Member, binary: Binary, wanted: Changes) -> Changes | None:
    if wanted == Changes():
        return None
    with member.view() as data:
        elf = Elf(data)
        # patchelf overwrites the old rpath in place, and mends only one of two.
        has_both_kinds = bool(binary.rpath and binary.runpath)
        return replace(
            wanted,
            remove_rpath_first=wanted.rpath is not None
            and (has_both_kinds or _rpath_shares_its_string(elf)),
            restore_section_headers=not elf.section_count,
            padding=_padding(elf),
            payload_size=elf.payload_size(),
        )


def patchelf_calls(changes: Changes, platform: Platform) -> list[list[str]]:
    """The options of each patchelf call that makes these changes. Plain scripts print the same."""
    calls = []
    if changes.remove_rpath_first:
        calls.append(["--remove-rpath"])
    if changes.clear_execstack:
        calls.append(["--clear-execstack"])
    options = []
    if changes.interpreter:
        options += ["--set-interpreter", changes.interpreter]
    if changes.soname:
        options += ["--set-soname", changes.soname]
    for rename in changes.rename_needed:
        options += ["--replace-needed", rename.old, rename.new]
    for name in changes.add_needed:
        options += ["--add-needed", name]
    if changes.rpath:
        # RUNPATH loses to LD_LIBRARY_PATH, so RPATH is written wherever the loader reads it.
        if not platform.reads_only_runpath:
            options.append("--force-rpath")
        options += ["--set-rpath", ":".join(changes.rpath)]
    elif changes.rpath is not None:
        options.append("--remove-rpath")
    if options:
        calls.append(options)
    return [["--page-size", str(platform.page_size), *call] for call in calls]


def apply(member: Member, changes: Changes, platform: Platform, scratch: Scratch) -> Member:
    """patchelf adds to a file's end, so a payload is taken off first and put back after."""
    source, output = member.content(), scratch.new_path()
    elf_size = member.size - changes.payload_size
    if isinstance(source, bytes) or changes.payload_size or changes.padding:
        member.save(output)
        os.truncate(output, elf_size)
        os.truncate(output, elf_size + changes.padding)
        source = output
    if changes.restore_section_headers:
        output.write_bytes(with_section_headers(Elf(source.read_bytes())))
        source = output
    for options in patchelf_calls(changes, platform):
        with _BUDGET.take(member.size):
            _patchelf(options, source, output)
        source = output
    if changes.payload_size:
        with member.view() as data, output.open("ab") as file:
            file.write(data[elf_size:])
    return Member.of(output, executable=True)


def _padding(elf: Elf) -> int:
    """patchelf extends a segment that ends the file, and takes it to be aligned as it claims.

    Its own old releases added segments that are not. With a gap after one, it adds another.
    """
    last = max(elf.segments_of(PT_LOAD), key=lambda load: load.offset, default=None)
    if last and 0 < last.align <= _LARGEST_ALIGNMENT and last.displacement % last.align:
        return last.align
    return 0


def _rpath_shares_its_string(elf: Elf) -> bool:
    """Linkers store a name that is the tail of another only once."""
    starts = [elf.tags[tag] for tag in (DT_RPATH, DT_RUNPATH) if tag in elf.tags]
    if not starts:
        return False
    end = elf.data.find(b"\0", elf.strings + starts[0]) - elf.strings
    begin = elf.data.rfind(b"\0", elf.strings, elf.strings + starts[0]) - elf.strings
    others = (
        *(name for name, _, _ in elf_symbols.rows(elf)),
        *(value for tag, value in elf.entries if tag in (DT_NEEDED, DT_SONAME)),
        *(version for _, version, _ in elf.version_needs()),
        *elf.version_definitions().values(),
    )
    return any(begin < index < end for index in others)


def _patchelf(options: list[str], source: Path, output: Path) -> None:
    # The pinned one beside this Python comes first: other versions write other bytes.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    program = shutil.which("patchelf", path=folders)
    if program is None:
        raise CannotEdit(f"editing it takes patchelf. Install {PATCHELF.for_pip}.")
    command = [program, *options, "--output", str(output)]
    done = subprocess.run([*command, str(source.absolute())], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        raise CannotEdit(
            f"patchelf could not edit it into {output.parent} ({cause}). Check the space there; "
            "if the file cannot be edited, give its rule `unmodified = true`."
        )
