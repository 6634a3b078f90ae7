"""A file of a source that is to be packaged."""

import posixpath

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.tree import Member, Tree
from generator.base.errors import SdkpackError
from generator.base.globs import kept_path
from generator.binaries import Binary
from generator.model.plan import BINARY_ROLES, SHARED_ROLES, FileRule

THE_REST = "**"  # The glob of the rule that takes what no other rule of a tree does.
LINKED_ROLES = ("library", "bundled")
_FLATTENED_ROLES = (*LINKED_ROLES, "program")
_CHECKSUM_SUFFIXES = ("hmac", "chk", "sha1", "sha256", "sha512", "md5", "sig", "sign", "asc")


class Pick(Struct, frozen=True, eq=False):
    """A file of a source, with the rule that took it."""

    rule: FileRule
    opened: Input
    chain: list[str]  # The matched path, then each link's target down to the regular file.
    member: Member
    binary: Binary | None = None
    # A library keeps the names that no binary uses, for the vendor's build files and scripts.
    keeps_all_names: bool = True
    is_for_any_caller: bool = False  # A plugin has lost its place beside whichever binary opens it.
    is_python_starter: bool = False  # Its `member` is written here, to run a command in Python.

    @property
    def path(self) -> str:
        """Its path in the source."""
        return self.chain[0]

    @property
    def archive_path(self) -> str:
        """Its path from the top of the archive, which may lie above the source's root."""
        return f"{self.opened.root}/{self.path}" if self.opened.root else self.path

    @property
    def is_link(self) -> bool:
        return len(self.chain) > 1

    @property
    def is_named_as_debug_file(self) -> bool:
        """Such a file is only for a debugger, even if it looks loadable."""
        return self.path.endswith((".debug", ".dbg"))

    @property
    def is_loaded(self) -> bool:
        """Whether it is packaged as a shared library or as a program that is no script."""
        is_loadable = self.binary and self.binary.loadable and not self.is_named_as_debug_file
        return bool(is_loadable) and self.rule.role in BINARY_ROLES

    @property
    def is_library(self) -> bool:
        return self.rule.role in SHARED_ROLES and self.is_loaded

    @property
    def is_executable(self) -> bool:
        """As packaged. The role decides, but for data and for the files beside a plugin."""
        keeps_its_mode = self.rule.role in ("data", "plugin") and self.member.executable
        return self.is_library or self.rule.role == "program" or keeps_its_mode

    @property
    def is_carried(self) -> bool:
        """Whether it is data that is packaged as it is, even if it looks like a library."""
        return self.rule.role == "data" and self.rule.unmodified

    @property
    def must_keep_bytes(self) -> bool:
        return self.rule.unmodified or bool(checksum_beside(self.opened.tree, self.chain))

    @property
    def relative(self) -> str:
        """The path to keep: what `**` matched, or else the file's name."""
        if self.rule.role in _FLATTENED_ROLES:
            return posixpath.basename(self.path)
        return kept_path(self.path, self.rule.match)


def checksum_beside(tree: Tree, chain: list[str]) -> str:
    """The path of a file that holds the checksum or the signature of a binary, if there is one."""
    for path in chain:
        folder, name = posixpath.split(path)
        for stem in (name, f".{name}", name.rpartition(".")[0]):
            for suffix in _CHECKSUM_SUFFIXES:
                if (candidate := posixpath.join(folder, f"{stem}.{suffix}")) in tree:
                    return candidate
    return ""


def clash(first: Pick, second: Pick, path: str) -> SdkpackError:
    return SdkpackError(
        f"{first.path} and {second.path} would both be installed as {path}. "
        "Leave one out with a `skip` rule, or move it with `to`."
    )
