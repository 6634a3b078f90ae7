"""Writes a staged wheel."""

import base64
import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator.archives.tree import Member, Tree
from generator.base.progress import task
from generator.base.workers import CORES
from generator.pack.distinfo import dist_info, wheel_file_name, wheel_files
from generator.pack.zipwriter import ZipWriter
from generator.vendoring.stage import Staged


def write_wheel(path: Path, staged: Staged, metadata: str, module: Tree, level: int) -> None:
    files, record = wheel_files(staged, metadata, module), io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with (
        task(f"Writing {wheel_file_name(staged)}", sum(m.size for m in files.values())) as progress,
        path.open("wb") as file,
        ThreadPoolExecutor(CORES) as pool,
    ):
        archive = ZipWriter(file, pool, level)
        for name, member in files.items():
            digest = base64.urlsafe_b64encode(archive.add(name, member)).rstrip(b"=").decode()
            rows.writerow((name, f"sha256={digest}", member.size))
            progress.done += member.size
        rows.writerow((f"{dist_info(staged)}/RECORD", "", ""))
        archive.add(f"{dist_info(staged)}/RECORD", Member.of(record.getvalue()))
        archive.close()
