"""Says in words what a plan's rules will do, for the comments of a script that runs the engine."""

from collections.abc import Iterator

from generator.model.plan import DEV_PART, FileRule, Plan, Provider
from generator.vendoring.choosing.arranging import rule_folder


def explain(plan: Plan) -> Iterator[str]:
    """One sentence for each rule, and one for each need that the recipe declares."""
    for source in plan.sources:
        if source.merge_into:
            yield f"The source {source.name} is merged into {source.merge_into}."
    trees = [source.name for source in plan.sources if source.layout == "tree"]
    for name in trees:
        yield f"The source {name} goes to {plan.tree_folder or 'the prefix'}/ as it is laid out."
    for rule in plan.files:
        yield _explain_rule(rule, plan, in_tree=rule.source in trees)
    for part in plan.parts[1:]:
        files = [*part.match, *(["what only a compiler needs"] if part.name == DEV_PART else [])]
        yield f"The package {part.package} gets {' and '.join(files)}."
    for name, value in plan.env.items():
        yield f"{name} is set to {value}."
    for need in plan.bundled:
        yield f"{need.library} is bundled from the conda package {need.package}, if it is needed."
    for need in plan.needs:
        if need.linked_by:
            yield f"{need.linked_by} is linked to {need.library}{_supplier(need)}."
        elif need.opened_by:
            yield f"{need.opened_by} can open {need.library}{_supplier(need)}."


def _explain_rule(rule: FileRule, plan: Plan, *, in_tree: bool) -> str:
    files = rule.match if len(plan.sources) == 1 else f"{rule.match} of {rule.source}"
    if rule.exclude:
        files += f", apart from {' and '.join(rule.exclude)},"
    if rule.role == "skip":
        return f"{files} is left out: {rule.reason}." if rule.reason else f"{files} is left out."
    if rule.role == "license":
        return f"{files} is kept as a licence."
    if in_tree and not rule.to:
        sentence = f"{files} has the role {rule.role}"
    else:
        folder = rule_folder(rule, plan, in_tree=in_tree)
        sentence = f"{files} goes to {folder}/ with the role {rule.role}"
    if rule.unmodified:
        sentence += ", byte for byte"
    for key in rule.edit_keys:
        sentence += f", with the edit {key}"
    return sentence + "."


def _supplier(need: Provider) -> str:
    supplier = need.package or need.host
    return f", from {supplier}" if supplier else ""
