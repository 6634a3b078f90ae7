"""Says in words what a plan's rules will do, for the comments of a script that runs the engine."""

from collections.abc import Iterator

from generator.model.plan import FileRule, Plan, Provider
from generator.vendoring.folders import folders, third_party_folder


def explain(plan: Plan) -> Iterator[str]:
    """One sentence for each rule, and one for each need that the recipe declares."""
    for rule in plan.files:
        yield _explain_rule(rule, plan)
    for need in plan.needs:
        if need.linked_by:
            yield f"{need.linked_by} is linked to {need.library}{_supplier(need)}."
        elif need.opened_by:
            yield f"{need.opened_by} can open {need.library}{_supplier(need)}."


def _explain_rule(rule: FileRule, plan: Plan) -> str:
    files = rule.match if len(plan.sources) == 1 else f"{rule.match} of {rule.source}"
    if rule.exclude:
        files += f", apart from {' and '.join(rule.exclude)},"
    if rule.role == "skip":
        return f"{files} is left out."
    if rule.role == "license":
        return f"{files} is kept as a licence."
    place = [getattr(folders(plan), "library" if rule.role == "plugin" else rule.role)]
    if rule.third_party:
        place.append(third_party_folder(plan))
    if rule.to:
        place.append(rule.to)
    sentence = f"{files} goes to {'/'.join(place)}/ with the role {rule.role}"
    if rule.unmodified:
        sentence += ", byte for byte"
    if rule.clear_execstack:
        sentence += ", without an executable stack"
    return sentence + "."


def _supplier(need: Provider) -> str:
    supplier = need.package or need.host
    return f", from {supplier}" if supplier else ""
