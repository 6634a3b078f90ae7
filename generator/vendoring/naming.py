"""Chooses the one name, of the several that a library has, under which a wheel holds it."""

from collections.abc import Mapping
from posixpath import basename

from generator.archives.tree import Member
from generator.binaries import Binary
from generator.vendoring.selection import Pick


def name_asked_for(group: list[Pick], binaries: Mapping[Member, Binary], needed: set[str]) -> str:
    """`group` is the links and copies of one library. `needed` is every name that is linked."""
    rule = group[0].rule
    soname = basename(binaries[group[0].member].soname)
    if rule.role == "library" and soname:
        return soname  # Programs that are linked against it will ask for this.
    matched = sorted({basename(pick.path) for pick in group}, key=lambda name: (len(name), name))
    known = [soname] if soname else []
    known += matched
    known += [basename(path) for pick in group for path in pick.chain]
    linked = [name for name in known if name in needed]
    if rule.role == "plugin" or (rule.opened_by and not linked):
        others = binaries.keys() - {pick.member for pick in group}
        return _name_opened_by(matched, others, needed)
    return linked[0] if linked else known[0]


def _name_opened_by(names: list[str], callers: set[Member], needed: set[str]) -> str:
    """A linked name can be rewritten in its users, but the text passed to dlopen cannot."""
    if len(names) == 1:
        return names[0]
    spelled = [name for name in names if any(caller.mentions(name) for caller in callers)]
    return min(spelled or names, key=lambda name: name in needed)
