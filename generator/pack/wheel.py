"""Writes a staged wheel."""

import base64
import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator.archives.tree import CHUNK, Member, inside
from generator.base.progress import task
from generator.base.workers import CORES
from generator.pack.distinfo import (
    WheelText,
    dist_info,
    generated_files,
    license_folder,
    wheel_file_name,
)
from generator.pack.zipwriter import ZipWriter
from generator.vendoring.stage import StagedPackage


def write_wheel(path: Path, staged: StagedPackage, text: WheelText, level: int) -> None:
    """Write the wheel to `path`, deflating at `level`."""
    files = staged.files | generated_files(staged, text)
    files |= inside(license_folder(staged), staged.licenses)
    info_folder = dist_info(staged) + "/"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    size = sum(member.size for member in files.values())
    with (
        task(f"Writing {wheel_file_name(staged)}", size) as progress,
        path.open("wb", buffering=CHUNK) as file,
        ThreadPoolExecutor(CORES) as pool,
    ):
        archive = ZipWriter(file, pool, level)
        # The wheel specification asks for the metadata to come last.
        for name in sorted(files, key=lambda name: (name.startswith(info_folder), name)):
            member = files[name]
            digest = base64.urlsafe_b64encode(archive.add(name, member)).rstrip(b"=").decode()
            rows.writerow((name, f"sha256={digest}", member.size))
            progress.done += member.size
        rows.writerow((info_folder + "RECORD", "", ""))
        archive.add(info_folder + "RECORD", Member.of(record.getvalue()))
        archive.close()
