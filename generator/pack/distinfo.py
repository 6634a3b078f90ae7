"""Completes a staged wheel: its module, and the metadata that depends on the binaries."""

import json
import re
from posixpath import basename

from generator.archives.tree import Member, Tree
from generator.vendoring.stage import Staged


def wheel_file_name(staged: Staged) -> str:
    parts = (_stem(staged), staged.plan.build, "py3-none", staged.platform_tag)
    return "-".join(filter(None, parts)) + ".whl"


def dist_info(staged: Staged) -> str:
    return f"{_stem(staged)}.dist-info"


def wheel_files(staged: Staged, metadata: str, module: Tree) -> Tree:
    """Every file but RECORD, from the rendered METADATA and the module's sources."""
    plan = staged.plan
    headers, _, description = metadata.partition("\n\n")
    licenses = (f"License-File: {name}" for name in sorted(staged.licenses))
    build = f"Build: {plan.build}\n" if plan.build else ""
    info = {
        "METADATA": "\n".join([headers, *licenses, "", description]),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: sdkpack\nRoot-Is-Purelib: false\n"
        f"{build}Tag: py3-none-{staged.platform_tag}\n",
        "entry_points.txt": _entry_points(staged),
        "sboms/sdkpack.cdx.json": json.dumps(_sbom(staged), indent=2) + "\n",
    }
    metadata_files = {name: Member.of(text) for name, text in info.items()}
    metadata_files |= {f"licenses/{name}": member for name, member in staged.licenses.items()}
    payload = staged.files | {f"{plan.module}/{name}": member for name, member in module.items()}
    return dict(sorted(payload.items())) | {
        f"{dist_info(staged)}/{name}": member for name, member in sorted(metadata_files.items())
    }


def _stem(staged: Staged) -> str:
    return f"{re.sub(r'[-_.]+', '_', staged.name).lower()}-{staged.plan.version}"


def _entry_points(staged: Staged) -> str:
    plan = staged.plan
    groups = {
        "cmake.prefix": [f"{plan.sdk} = {plan.module}"],
        "pkg_config": [f"{plan.sdk} = {plan.module}.lib.pkgconfig"],
        "console_scripts": [
            f"{name}{plan.script_suffix} = {plan.module}.__main__:run_program"
            for name in sorted(basename(path).removesuffix(".exe") for path in staged.programs)
            if re.fullmatch(r"\w[\w.+-]*", name)
        ],
    }
    return "\n".join(
        "\n".join([f"[{group}]", *lines, ""]) for group, lines in groups.items() if lines
    )


def _sbom(staged: Staged) -> dict[str, object]:
    """A CycloneDX document: the sources that went in, and the binaries taken from them."""
    plan, record = staged.plan, staged.record
    purl = f"pkg:pypi/{staged.name}@{plan.version.replace('+', '%2B')}"
    sources: list[dict[str, object]] = [
        {
            "type": "file",
            "bom-ref": f"source:{source.name}",
            "name": source.location,
            "hashes": [{"alg": "SHA-256", "content": source.sha256}],
        }
        for source in record.sources
    ]
    binaries: list[dict[str, object]] = [
        {
            "type": "application" if library.role == "program" else "library",
            "bom-ref": f"file:{library.path}",
            "name": basename(library.path),
            "properties": [{"name": "sdkpack:role", "value": library.role}],
        }
        for library in record.libraries
    ]
    component = {"type": "library", "bom-ref": purl, "name": staged.name, "purl": purl}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "sdkpack"}]},
            "component": component
            | {"version": plan.version, "licenses": [{"expression": plan.license}]},
        },
        "components": [*sources, *binaries],
        "dependencies": [{"ref": purl, "dependsOn": [c["bom-ref"] for c in (*sources, *binaries)]}],
    }
