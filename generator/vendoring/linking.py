"""Works out the edit that lets each binary find its own needs."""

import posixpath
from collections.abc import Iterator
from posixpath import basename, dirname

from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.binaries import Edit
from generator.model.plan import Plan, provider_of
from generator.vendoring.layout import Layout, Placed, folders


class Linker:
    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.plan = plan
        self.layout = layout
        # Of two libraries with one name, a public one is meant before a plugin's.
        libraries = sorted(layout.placed, key=lambda placed: placed.rule.role == "plugin")
        self.by_name = {name: p for p in reversed(libraries) for name in p.aliases}
        self.callers = {placed.path: self._callers(placed) for placed in layout.placed}
        self.opens: dict[str, list[str]] = {}
        self.links: dict[str, list[str]] = {}
        for placed in layout.placed:
            for caller in self.callers[placed.path]:
                self.opens.setdefault(caller, []).append(dirname(placed.path))
        needed = {basename(name) for placed in layout.placed for name in placed.binary.needed}
        for placed in layout.placed:
            # A public library that nothing links may be a plugin, under a name made at run time.
            if placed.rule.role == "library" and not placed.aliases & needed:
                for other in layout.placed:
                    if other is not placed and self._opens_libraries(other):
                        self.opens.setdefault(other.path, []).append(dirname(placed.path))
        for need in plan.needs:
            for caller in self.named(need.opened_by):
                self.opens.setdefault(caller, []).append(need.folder)
            for user in self.named(need.linked_by):
                self.links.setdefault(user, []).append(need.library)

    def named(self, glob: str) -> list[str]:
        """The paths of the binaries that a recipe means by a file name."""
        if not glob:
            return []
        paths = [p.path for p in self.layout.placed if any(fits(n, glob) for n in p.aliases)]
        if not paths:
            raise SdkpackError(
                f"the recipe names the binary {glob!r}, which is not in the package. "
                + did_you_mean(glob, self.by_name)
            )
        return paths

    def edit(self, placed: Placed) -> Edit:
        binary = placed.binary
        prefix = "@rpath/" if binary.format == "Mach-O" else ""
        had = {basename(name) for name in binary.needed}
        added = [n for n in self.links.get(placed.path, ()) if n not in had | placed.aliases]
        found = {name: self._find(placed, name) for name in (*binary.needed, *binary.optional)}
        extra = [self._find(placed, name) or ("", name) for name in added]
        reached = [place[0] for place in (*found.values(), *extra) if place]
        # Without a SONAME, whatever links against the library records a path instead.
        public = placed.rule.role == "library" or "/" in binary.soname
        named = binary.kind == "library" and public
        return Edit(
            rpath=tuple(self._rpath(placed, [*reached, *self.opens.get(placed.path, ())])),
            soname=prefix + (basename(binary.soname) or placed.name) if named else "",
            rename_needed=tuple(
                (name, prefix + place[1])
                for name, place in found.items()
                if place and place[0] and prefix + place[1] != name and binary.format != "PE"
            ),
            add_needed=tuple(prefix + name for _, name in extra),
            clear_execstack=placed.rule.clear_execstack,
        )

    def _callers(self, placed: Placed) -> list[str]:
        callers = self.named(placed.rule.opened_by)
        if not callers and placed.rule.role == "plugin":
            callers = [p.path for p in self.layout.placed if p.rule.role in ("library", "program")]
        return [path for path in callers if path != placed.path]

    def _opens_libraries(self, caller: Placed) -> bool:
        return caller.rule.role in ("library", "program") and "dlopen" in caller.binary.imports()

    def _find(self, user: Placed, needed: str) -> tuple[str, str] | None:
        """The folder and the name by which to reach a library. None leaves it to the system."""
        if user.binary.format == "Mach-O" and needed.startswith(("/usr/lib/", "/System/")):
            return None
        name = basename(needed)
        if library := self.by_name.get(name):
            folder = dirname(library.path)
            return folder, name if f"{folder}/{name}" in self.layout.files else library.name
        provider = provider_of(name, self.plan.needs)
        return (provider.folder, name) if provider else None

    def _rpath(self, placed: Placed, reached: list[str]) -> Iterator[str]:
        # The private folder comes first, so that no other package's copy in lib/ can win.
        private = folders(self.plan).bundled
        for folder in sorted(set(filter(None, reached)), key=lambda f: (f != private, f)):
            if ":" in (relative := posixpath.relpath(folder, dirname(placed.path))):
                raise SdkpackError(f"an rpath cannot hold the colon in {folder!r}. Rename it.")
            yield relative
