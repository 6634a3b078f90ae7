"""The tar headers of a conda package."""

import tarfile

import pytest

from generator.archives.tree import Member
from generator.pack.tar_headers import tar_header

NAMES = ["lib/a.so", "é" * 50, "é" * 50 + "x", "deep/" * 102 + "x", "deep/" * 102 + "xx"]


@pytest.mark.parametrize("name", NAMES, ids=lambda name: len(name.encode()))
@pytest.mark.parametrize("size", [0, 513, 8**11 - 1, 8**11])
def test_a_files_header_is_the_one_that_tarfile_makes(name, size):
    info = tarfile.TarInfo(name)
    info.size, info.mode = size, 0o755
    member = Member(b"", size, executable=True)
    assert tar_header(name, member) == info.tobuf(tarfile.GNU_FORMAT, "utf-8")


@pytest.mark.parametrize("name", NAMES, ids=lambda name: len(name.encode()))
def test_a_links_header_is_the_one_that_tarfile_makes(name):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.mode = tarfile.SYMTYPE, name[::-1], 0o777
    assert tar_header(name, Member.link_to(name[::-1])) == info.tobuf(tarfile.GNU_FORMAT, "utf-8")
