"""What a source says of itself: its name, its version, its licence and what it requires."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from generator.archives.archive import Archive
from generator.archives.tree import Tree
from generator.base.globs import fits
from generator.model.names import normal_version, spdx_form

_LEADING_VERSION = re.compile(r"(\d+:)?(?P<version>\d+(\.\d+)*(~(a|alpha|b|beta|rc)\d*\b)?)")
# As in libzstd1, zlib1g and libpng16-16.
_ABI_NUMBER = re.compile(r"((?<=\d)-|(?<=[a-z])-?)[\d.]+[a-z]?(t64|v5)?$")
_MAIN_LICENSE = re.compile(r"^Files: *\*\s*\n(.+\n)*?License: *(?P<name>.+)", re.MULTILINE)
_OTHER_LICENSE_NAMES = {
    "expat": "MIT",
    "mpl-2": "MPL-2.0",
    "mit license": "MIT",
    "asl 2.0": "Apache-2.0",
    "apache 2.0": "Apache-2.0",
    "apache-2": "Apache-2.0",
    "apache license 2.0": "Apache-2.0",
    "apache license, version 2.0": "Apache-2.0",
}
_GNU_LICENSE = re.compile(r"(?P<family>[AL]?GPL)[-v](?P<version>\d(\.\d)?)(?P<or_later>\+?)")


class About(Struct, frozen=True):
    """Each text is in the form that a recipe takes, and is empty if the source does not say."""

    kind: Literal["", "deb", "rpm", "conda", "wheel", "npm"] = ""
    name: str = ""
    version: str = ""
    license: str = ""
    requires: tuple[str, ...] = ()  # In the words of its kind.
    name_as_stated: str = ""
    version_as_stated: str = ""
    license_as_stated: str = ""


def about(archive: Archive) -> About:
    """An archive that says nothing is described by the one that it lay in."""
    files, control = archive.files, archive.control
    if control is not None:
        return _of_system_package(control, files, is_deb=archive.layers[-1].wrapper == "deb")
    if index := _json(files, "info/index.json"):
        depends = tuple(map(str, index.get("depends") or ()))
        return _tidied(
            "conda", index.get("name"), index.get("version"), index.get("license"), depends
        )
    for text in _texts(files, "*.dist-info/METADATA"):
        fields = dict(reversed(re.findall(r"^([\w-]+): (.*)", text, re.MULTILINE)))
        license_text = fields.get("License-Expression") or fields.get("License")
        return _tidied("wheel", fields.get("Name"), fields.get("Version"), license_text)
    if package := _json(files, "package/package.json"):
        name = str(package.get("name", "")).rpartition("/")[2]
        return _tidied("npm", name, package.get("version"), package.get("license"))
    return about(archive.outer) if archive.outer else About()


def _of_system_package(control: dict[str, str], files: Tree, *, is_deb: bool) -> About:
    name, license_text = control.get("Package", ""), control.get("License")
    if is_deb:
        name = _ABI_NUMBER.sub("", name) if "lib" in name else name
        for text in _texts(files, "usr/share/doc/*/copyright"):
            if stated := _MAIN_LICENSE.search(text):
                license_text = stated["name"]
    version = _LEADING_VERSION.match(control.get("Version", ""))
    depends = ",".join(control.get(field, "") for field in ("Pre-Depends", "Depends"))
    requires = tuple(re.findall(r"(?:^|[,|])\s*([a-z0-9][\w.+-]+)", depends))
    name = re.sub(r"-(dev|devel|libs)$", "", name)
    tidied = _tidied(
        "deb" if is_deb else "rpm", name, version and version["version"], license_text, requires
    )
    return replace(
        tidied,
        name_as_stated=control.get("Package", ""),
        version_as_stated=control.get("Version", ""),
    )


def _tidied(
    kind: Literal["deb", "rpm", "conda", "wheel", "npm"],
    name: object,
    version: object,
    license_text: object,
    requires: tuple[str, ...] = (),
) -> About:
    words = re.findall(r"[a-z0-9]+", str(name or "").lower())
    return About(
        kind,
        "-".join(words),
        normal_version(str(version or "").replace("~", "")),
        _spdx(str(license_text or "")),
        requires,
        *(str(text or "") for text in (name, version, license_text)),
    )


def _spdx(text: str) -> str:
    """Only names that can mean just one licence are translated."""
    parts = re.split(r" (and|or) ", text.strip(), flags=re.IGNORECASE)
    return spdx_form(" ".join(map(_spdx_name, parts))) if text else ""


def _spdx_name(name: str) -> str:
    if gnu := _GNU_LICENSE.fullmatch(name):
        version = gnu["version"] if "." in gnu["version"] else gnu["version"] + ".0"
        return f"{gnu['family']}-{version}-{'or-later' if gnu['or_later'] else 'only'}"
    return _OTHER_LICENSE_NAMES.get(name.lower(), name)


def _texts(files: Tree, glob: str) -> Iterator[str]:
    for path, member in files.items():
        if path.endswith(glob.rpartition("/")[2]) and fits(path, glob):
            yield member.read().decode(errors="replace").replace("\r\n", "\n")


def _json(files: Tree, path: str) -> dict[str, Any]:
    try:
        document = json.loads(files[path].read()) if path in files else {}
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
