"""Chooses the one name, of the several that a library has, under which a wheel holds it."""

from collections.abc import Mapping
from posixpath import basename

from generator.archives.tree import Member
from generator.binaries import Binary
from generator.vendoring.selection import Pick


def name_asked_for(group: list[Pick], binaries: Mapping[Member, Binary], needed: set[str]) -> str:
    """`group` is the links and copies of one library. `needed` is every name that is linked."""
    rule, soname = group[0].rule, basename(binaries[group[0].member].soname)
    matched = sorted({basename(pick.path) for pick in group}, key=lambda name: (len(name), name))
    if rule.role == "library" and soname:
        return soname  # Programs that are linked against it will ask for this.
    known = [*filter(None, [soname]), *matched, *(basename(p) for g in group for p in g.chain)]
    linked = [name for name in known if name in needed]
    if rule.role != "plugin" and (linked or not rule.opened_by):
        return (linked or known)[0]
    others = binaries.keys() - {pick.member for pick in group} if len(matched) > 1 else ()
    spelled = [name for name in matched if any(other.mentions(name) for other in others)]
    # A linked name can be rewritten in its users, but the text passed to dlopen cannot.
    return min(spelled or matched, key=lambda name: name in needed)
