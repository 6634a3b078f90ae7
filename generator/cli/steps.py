"""Shows the steps of a dry run."""

from collections.abc import Iterator

from generator.cli.tables import human_size
from generator.model.steps import Changes, CopyFile, CopyFolder, Edit, Link, MarkPrefix, Step, Write


def step_lines(step: Step) -> Iterator[str]:
    match step:
        case CopyFolder():
            yield f"copy   {step.source}:{step.path}/ -> {step.destination}/"
            if step.without:
                yield f"         without {', '.join(step.without)}"
        case CopyFile():
            yield f"copy   {step.source}:{step.path} -> {step.destination}"
        case Link():
            yield f"link   {step.destination} -> {step.target}"
        case Write():
            reason = f": it {step.reason}" if step.reason else ""
            yield f"write  {step.destination} ({human_size(len(step.content))}){reason}"
        case MarkPrefix():
            yield f"mark   {step.destination}: conda puts its prefix there when it installs it"
        case Edit():
            yield f"edit   {step.destination}: it {'; it '.join(step.reasons)}"
            for change in _described(step.changes):
                yield f"         {change}"


def _described(changes: Changes) -> Iterator[str]:
    if changes.restore_section_headers:
        yield "give it section headers"
    if changes.interpreter:
        yield f"have {changes.interpreter} start it"
    if changes.soname:
        yield f"name it {changes.soname}"
    for rename in changes.rename_needed:
        yield f"ask for {rename.new} in place of {rename.old}"
    for name in changes.add_needed:
        yield f"link it to {name}"
    if changes.rpath:
        yield f"set the rpath to {':'.join(changes.rpath)}"
    elif changes.rpath is not None:
        yield "remove the rpath"
    if changes.payload_size:
        yield f"keep its last {human_size(changes.payload_size)} at its end"
    if changes.sign_as:
        yield "sign it ad hoc"
