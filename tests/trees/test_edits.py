"""A binary is edited only if it must be, and then loses nothing."""

import hashlib
import struct
import sys
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run, statuses, verdict
from tests.support.compilers import library, program
from tests.support.sdks import contents, recipe, rules, write
from tests.trees.installing import draft
from tests.trees.sdks import PRINTS_ACME, returning


@pytest.mark.parametrize("kind", ["--enable-new-dtags", "--disable-new-dtags"])
def test_a_tree_whose_search_paths_reach_everything_keeps_every_byte(kind):
    def searching(folders):
        return [f"-Wl,{kind},-rpath,{folders}"]

    base = library("sdk/lib/base/libbase.so.1")
    library("sdk/plugins/libfast.so")
    code = returning('answer() + !dlopen(beside("../plugins/libfast.so"), 2)')
    main = library("sdk/lib/libacme.so", code, base, flags=searching("${ORIGIN}/base/:$ORIGIN/no"))
    program("sdk/bin/tool", PRINTS_ACME, main, flags=searching("$ORIGIN/../lib"))
    wheel, conda = map(contents, api.build(draft()))
    for path in ("lib/base/libbase.so.1", "plugins/libfast.so", "lib/libacme.so", "bin/tool"):
        assert wheel[f"acme/{path}"] == conda[f"opt/acme/{path}"] == Path("sdk", path).read_bytes()


def test_an_edit_keeps_the_entries_that_still_lead_somewhere():
    base = library("sdk/base/libbase.so.1")
    library("sdk/lib/libacme.so", "", base, flags=["-Wl,-rpath,/build/lib:$ORIGIN/../codecs"])
    [wheel] = api.build(draft(), formats="wheel")
    assert b"\0$ORIGIN/../base:$ORIGIN/../codecs\0" in contents(wheel)["acme/lib/libacme.so"]


@pytest.mark.parametrize("checksum", [".libacme.so.hmac", "libacme.chk", "libacme.so.sha256"])
def test_a_binary_with_a_checksum_beside_it_is_not_edited_silently(checksum, caplog):
    main = library("sdk/lib/libacme.so", flags=["-Wl,-rpath,/build/lib"])
    write(f"sdk/lib/{checksum}", "0123")
    [wheel] = api.build(draft(), formats="wheel")
    assert contents(wheel)["acme/lib/libacme.so"] == main.read_bytes()
    with pytest.raises(api.SdkpackError, match=f"voids its checksum in lib/{checksum}"):
        api.build(recipe("", source='path = "../sdk"\nlayout = "tree"'))
    api.build(recipe(rules(library="lib/*.so")))
    assert f"voids its checksum in lib/{checksum}" in caplog.text


def test_a_list_of_checksums_that_an_edit_outdates_is_reported(caplog):
    library("sdk/lib/libacme.so", flags=["-Wl,-rpath,/build/lib"])
    write("sdk/SHA256SUMS", "0123  lib/libacme.so")
    api.build(draft(), formats="wheel")
    assert "SHA256SUMS no longer holds for the edited libacme.so" in caplog.text


def signature_blobs(code):
    """Each blob of a Mach-O file's signature, by its slot."""
    start = code.rindex(b"\xfa\xde\x0c\xc0")
    (count,) = struct.unpack_from(">8xI", code, start)
    blobs = {}
    for slot, offset in struct.iter_unpack(">II", code[start + 12 : start + 12 + 8 * count]):
        (size,) = struct.unpack_from(">4xI", code, start + offset)
        blobs[slot] = code[start + offset : start + offset + size]
    return blobs


def test_a_macos_program_keeps_its_entitlements_and_its_payload():
    library("sdk/lib/libacme.dylib", soname="@rpath/libacme.dylib", platform="osx-arm64")
    plist = "<plist><dict><key>com.apple.security.hypervisor</key><true/></dict></plist>"
    tool = write("sdk/bin/tool", "")
    run(
        *(sys.executable, "-m", "ziglang", "build-exe", "-target", "aarch64-macos.11.0"),
        write("main.c", "int answer(void); int main(void) { return answer(); }"),
        *("-lc", "-Lsdk/lib", "-lacme", "--entitlements", write("allowed.plist", plist)),
        *("-headerpad_max_install_names", f"-femit-bin={tool}"),
    )
    tool.write_bytes(tool.read_bytes() + b"THE PAYLOAD")
    [wheel] = api.build(draft(), formats="wheel")
    edited = contents(wheel)["acme/bin/tool"]
    assert b"@loader_path/../lib" in edited
    assert edited.endswith(b"THE PAYLOAD")
    blobs = signature_blobs(edited)
    assert blobs[5] == signature_blobs(tool.read_bytes())[5]
    (hashes_at,) = struct.unpack_from(">16xI", blobs[0])
    assert blobs[0][hashes_at - 5 * 32 :].startswith(hashlib.sha256(blobs[5]).digest())
    assert statuses(verdict(wheel, "--static"))["segments"] == "passed"


def test_a_macos_framework_keeps_its_links_and_its_bytes():
    top = Path("sdk/Acme.framework")
    name = "@rpath/Acme.framework/Versions/A/Acme"
    main = library(top / "Versions/A/Acme", soname=name, platform="osx-arm64")
    write(top / "Versions/A/Headers/acme.h", "")
    (top / "Versions/Current").symlink_to("A")
    for link in ("Acme", "Headers"):
        (top / link).symlink_to(f"Versions/Current/{link}")
    write("sdk/README", "")
    wheel, conda = map(contents, api.build(draft()))
    assert conda["opt/acme/Acme.framework/Versions/Current"] == "A"
    assert conda["opt/acme/Acme.framework/Versions/A/Acme"] == main.read_bytes()
    assert wheel["acme/Acme.framework/Versions/A/Acme"] == main.read_bytes()
    assert "acme/Acme.framework/Headers/acme.h" in wheel
