"""Packs a folder as a wheel or a conda package with no checks at all, as another tool might."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path


def _files(folder):
    return sorted(p for p in Path(folder).rglob("*") if p.is_symlink() or p.is_file())


def wheel(
    folder,
    tag="py3-none-manylinux_2_34_x86_64",
    requires=(),
    name="trap",
    version="1.0",
    folder_name=None,
    tamper=None,
):
    """`folder` becomes site-packages/NAME. `tamper` may change the entries after RECORD is made."""
    path = Path(folder).parent / f"{name}-{version}-{tag}.whl"
    info = f"{name}-{version}.dist-info"
    required = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{required}"
    entries = {
        f"{folder_name or name}/__init__.py": b"",
        f"{info}/METADATA": metadata.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    links = set()
    for file in _files(folder):
        entry = f"{folder_name or name}/{file.relative_to(folder)}"
        links |= {entry} if file.is_symlink() else set()
        entries[entry] = bytes(file.readlink()) if file.is_symlink() else file.read_bytes()
    digests = {
        entry: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        for entry, data in entries.items()
    }
    rows = [f"{entry},sha256={digests[entry]},{len(data)}\n" for entry, data in entries.items()]
    entries[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    if tamper:
        tamper(entries)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, data in entries.items():
            header = zipfile.ZipInfo(entry)
            header.external_attr = (0o120777 if entry in links else 0o100755) << 16
            archive.writestr(header, data)
    return path


def conda(folder, subdir="linux-64", depends=("__glibc >=2.34",), tamper=None):
    """`folder` becomes the prefix."""
    path = Path(folder).parent / "trap-1.0-0.tar.bz2"
    entries = {str(file.relative_to(folder)): file.read_bytes() for file in _files(folder)}
    paths = [
        {
            "_path": name,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        for name, data in entries.items()
    ]
    index = {"name": "trap", "version": "1.0", "build": "0", "build_number": 0}
    entries["info/index.json"] = json.dumps(index | {"subdir": subdir, "depends": depends}).encode()
    entries["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1}).encode()
    if tamper:
        tamper(entries)
    with tarfile.open(path, "w:bz2") as tar:
        for name, data in entries.items():
            header = tarfile.TarInfo(name)
            header.size, header.mode = len(data), 0o755
            tar.addfile(header, io.BytesIO(data))
    return path
