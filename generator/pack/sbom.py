"""A wheel's software bill of materials."""

from posixpath import basename
from typing import Any
from urllib.parse import quote

from generator.vendoring.stage import StagedPackage


def cyclonedx(staged: StagedPackage) -> dict[str, Any]:
    """A CycloneDX document: the sources that went in, and the binaries taken from them."""
    plan, record = staged.plan, staged.record
    purl = f"pkg:pypi/{staged.name}@{quote(plan.version)}"
    components: list[dict[str, Any]] = []
    for source in record.sources:
        components.append(
            {
                "type": "file",
                "bom-ref": f"source:{source.name}",
                "name": source.location,
                "hashes": [{"alg": "SHA-256", "content": source.sha256}],
            }
        )
    for library in record.libraries:
        components.append(
            {
                "type": "application" if library.role == "program" else "library",
                "bom-ref": f"file:{library.path}",
                "name": basename(library.path),
                "properties": [{"name": "sdkpack:role", "value": library.role}],
            }
        )
    wheel = {
        "type": "library",
        "bom-ref": purl,
        "name": staged.name,
        "purl": purl,
        "version": plan.version,
        "licenses": [{"expression": plan.license}],
    }
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "sdkpack"}]},
            "component": wheel,
        },
        "components": components,
        "dependencies": [{"ref": purl, "dependsOn": [part["bom-ref"] for part in components]}],
    }
