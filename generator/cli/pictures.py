"""Draws an inspection, as a tree or for Mermaid."""

import re
from collections.abc import Iterator

import click

from generator.cli.tables import human_size
from generator.verify.inspection import BinarySummary, Inspection, NeedSummary


def tree_lines(inspection: Inspection) -> Iterator[str]:
    """Each binary with a tree of its needs, and then the floors and the duplicates."""
    yield f"{inspection.path}: {inspection.files} files, {human_size(inspection.size)}"
    binaries = {binary.path: binary for binary in inspection.binaries}
    needed = {need.path for binary in binaries.values() for need in binary.needs}
    shown: set[str] = set()
    # What nothing needs comes first; the second round catches cycles.
    for binary in sorted(binaries.values(), key=lambda binary: binary.path in needed):
        if binary.path not in shown:
            yield ""
            yield f"{click.style(binary.path, bold=True)}  {_facts(binary)}"
            yield from _branches(binary, binaries, shown, "")
    for platform, tag in inspection.wheel_tags.items():
        yield ""
        yield f"Floors on {platform}, for the tag {tag}:"
        for floor in inspection.floors:
            if floor.platform == platform:
                yield f"  {floor.kind} {floor.version}  set by {floor.path}, {floor.cause}"
    for copies in inspection.duplicates:
        wasted = human_size(binaries[copies[0]].size * (len(copies) - 1))
        yield f"Duplicates, {wasted} over: {', '.join(copies)}"


def _facts(binary: BinarySummary) -> str:
    facts = [binary.kind, binary.platform, human_size(binary.size)]
    if binary.rpath:
        facts.append(f"rpath {':'.join(binary.rpath)}")
    if binary.executable_stack:
        facts.append("executable stack")
    return f"({', '.join(facts)})"


def _branches(
    binary: BinarySummary, binaries: dict[str, BinarySummary], shown: set[str], indent: str
) -> Iterator[str]:
    """The binary's needs. One that is not in `shown` yet is followed by its own."""
    shown.add(binary.path)
    system = [need.name for need in binary.needs if need.where == "system"]
    lists = {"on first use, missing": binary.delayed, "may open, missing": binary.named}
    last_lines = [f"{label}: {', '.join(names)}" for label, names in lists.items() if names]
    if system:
        last_lines.append(f"system: {', '.join(system)}")
    others = [need for need in binary.needs if need.where != "system"]
    for position, need in enumerate(others, 1):
        is_last = position == len(others) and not last_lines
        branch, trunk = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        line = indent + branch + _resolution(need)
        if need.path in binaries and need.path not in shown:
            child = binaries[need.path]
            yield f"{line}  {_facts(child)}"
            yield from _branches(child, binaries, shown, indent + trunk)
        else:
            yield line
    for position, line in enumerate(last_lines, 1):
        yield indent + ("└─ " if position == len(last_lines) else "├─ ") + line


def _resolution(need: NeedSummary) -> str:
    """A needed library, and where it is found."""
    if need.where == "missing":
        place = f"no rpath leads to {need.path}" if need.path else "missing"
        return f"{need.name}: {click.style(place, fg='red')}"
    places = {
        "package": need.path,
        "dependency": f"{need.path}, outside",
        "host": "the host",
        "unknown": "a dependency, perhaps",
    }
    return f"{need.name} → {places[need.where]}"


def mermaid_lines(inspection: Inspection) -> Iterator[str]:
    """System libraries are left out: nearly everything needs them."""
    nodes = {binary.path: f"n{number}" for number, binary in enumerate(inspection.binaries)}
    yield "graph LR"
    yield from (f'  {node}["{_label(path)}"]' for path, node in nodes.items())
    for binary in inspection.binaries:
        for need in binary.needs:
            if need.where == "system":
                continue
            key = need.path or need.name
            if key not in nodes:
                nodes[key] = f"n{len(nodes)}"
                yield f'  {nodes[key]}(["{_label(need.name)}"])'
            arrow = "-->" if need.where == "package" else f"-. {need.where} .->"
            yield f"  {nodes[binary.path]} {arrow} {nodes[key]}"


def _label(text: str) -> str:
    """Text for a Mermaid node, with anything that could be syntax as a character code."""
    return re.sub(r"[^\w ./+-]", lambda found: f"#{ord(found[0])};", text)
