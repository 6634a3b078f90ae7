"""A package's software bill of materials."""

import json
from collections.abc import Sequence
from posixpath import basename
from typing import Any
from urllib.parse import quote

from generator.model.plan import Format, Plan
from generator.model.record import Origin, Record, RecordedBinary
from generator.vendoring.components import Component
from generator.vendoring.placing.layout import Layout


def cyclonedx(plan: Plan, record: Record, layout: Layout, others: Sequence[Component]) -> bytes:
    """A CycloneDX document: the sources that went in, and the binaries taken from them."""
    purl = _purl("pypi" if plan.format == Format.WHEEL else "conda", record.name, plan.version)
    by_source = {one.opened.source.name: one for one in others}
    components = [_of_source(origin, by_source.get(origin.name)) for origin in record.sources]
    components += [_of_binary(library, layout) for library in record.libraries]
    package = {
        "type": "library",
        "bom-ref": purl,
        "name": record.name,
        "purl": purl,
        "version": plan.version,
        "licenses": [{"expression": plan.license}],
    }
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "sdkpack"}]},
            "component": package,
        },
        "components": components,
        "dependencies": [{"ref": purl, "dependsOn": [part["bom-ref"] for part in components]}],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def _purl(kind: str, name: str, version: str) -> str:
    return f"pkg:{kind}/{quote(name)}@{quote(version)}"


def _of_source(origin: Origin, component: Component | None) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "type": "file",
        "bom-ref": f"source:{origin.name}",
        "name": origin.location,
        "hashes": [{"alg": "SHA-256", "content": origin.sha256}],
    }
    if component is None:
        return entry
    stated = component.about
    entry |= {"type": "library", "name": stated.name_as_stated, "description": origin.location}
    if stated.version_as_stated:
        entry["version"] = stated.version_as_stated
    if stated.kind == "conda":
        entry["purl"] = _purl("conda", stated.name_as_stated, stated.version_as_stated)
    if stated.license:
        entry["licenses"] = [{"expression": stated.license}]
    elif stated.license_as_stated:
        entry["licenses"] = [{"license": {"name": stated.license_as_stated}}]
    return entry


def _of_binary(library: RecordedBinary, layout: Layout) -> dict[str, Any]:
    """A binary states no version or licence. Only its source and its SONAME are known."""
    pick = layout.entries[library.path].pick
    source, path = pick.opened.place_of(pick.chain[-1])
    facts = {
        "role": library.role,
        "source": source,
        "path-in-source": path,
        "soname": pick.binary.soname if pick.binary else "",
    }
    return {
        "type": "application" if library.role == "program" else "library",
        "bom-ref": f"file:{library.path}",
        "name": basename(library.path),
        "properties": [
            {"name": f"sdkpack:{key}", "value": facts[key]} for key in facts if facts[key]
        ],
    }
