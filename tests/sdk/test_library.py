from tests.sdk.described import elf, link, sdk_of, text


def paths_of(sdk):
    return [sorted(library.paths) for library in sdk.libraries]


def test_links_and_copies_in_one_folder_are_one_library():
    copy = elf(soname="liba.so.1", content="a")
    sdk = sdk_of(
        {
            "lib/liba.so": link("liba.so.1"),
            "lib/liba.so.1": copy,
            "lib/liba.so.1.2": copy,
            "lib/libold.so": copy,
            "elsewhere/libb.so": link("../lib/liba.so"),
            "lib/dangling.so": link("nothing"),
            "lib/notes.txt": text(),
        }
    )
    [library] = sdk.libraries
    assert library.file == "lib/liba.so.1.2"
    assert library.names == ["liba.so.1", "liba.so", "libb.so", "libold.so", "liba.so.1.2"]


def test_a_copy_in_another_folder_has_other_neighbours():
    copy = elf(soname="liba.so", content="a")
    sdk = sdk_of({"lib/liba.so": copy, "tools/liba.so": copy})
    assert paths_of(sdk) == [["lib/liba.so"], ["tools/liba.so"]]


def test_equal_plugins_of_different_names_each_have_a_state():
    files = dict.fromkeys(["p/one.so", "p/one.so.1", "p/two.so"], elf(soname="", content="same"))
    assert paths_of(sdk_of(files, plugins=files)) == [["p/one.so", "p/one.so.1"], ["p/two.so"]]


def test_equal_programs_may_act_on_their_names():
    files = dict.fromkeys(["bin/cc", "bin/c++"], elf(soname="", content="same", kind="program"))
    assert paths_of(sdk_of(files)) == [["bin/cc"], ["bin/c++"]]
