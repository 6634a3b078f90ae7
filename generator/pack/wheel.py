"""Writes a wheel."""

import base64
import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator.pack.zipwriter import ZipWriter
from generator.vendoring.progress import Task
from generator.vendoring.tree import Member, Tree
from generator.vendoring.workers import CORES


def write_wheel(path: Path, files: Tree, dist_info: str, level: int, progress: Task) -> None:
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with path.open("wb") as file, ThreadPoolExecutor(CORES) as pool:
        archive = ZipWriter(file, pool, level)
        for name, member in files.items():
            digest = base64.urlsafe_b64encode(archive.add(name, member)).rstrip(b"=").decode()
            rows.writerow((name, f"sha256={digest}", member.size))
            progress.done += member.size
        rows.writerow((f"{dist_info}/RECORD", "", ""))
        archive.add(f"{dist_info}/RECORD", Member.of(record.getvalue()))
        archive.close()
