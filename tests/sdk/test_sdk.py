from tests.sdk.described import elf, link, sdk_of, text


def resolved(sdk, needed, user):
    found = sdk.resolve(needed, sdk.at(user))
    return found and (found.library.file, found.path)


def test_a_need_is_met_where_the_users_own_search_path_leads():
    sdk = sdk_of(
        {
            "lib/libapp.so": elf("libb.so", rpath="/build:$ORIGIN/../far"),
            "lib/libb.so": elf(),
            "far/libb.so": link("libb.so.1"),
            "far/libb.so.1": elf(),
        }
    )
    assert resolved(sdk, "libb.so", "lib/libapp.so") == ("far/libb.so.1", "far/libb.so")


def test_with_no_search_path_the_nearest_of_that_name_is_meant():
    files = {f"{top}/{name}": elf() for top in ("cpu", "gpu") for name in ("app.so", "x/libb.so")}
    sdk = sdk_of(files)
    assert resolved(sdk, "libb.so", "gpu/app.so") == ("gpu/x/libb.so", "")
    assert resolved(sdk, "/vendor/libb.so", "cpu/app.so") == ("cpu/x/libb.so", "")
    assert resolved(sdk, "libc.so.6", "cpu/app.so") is None


def test_a_build_for_some_cpus_is_never_meant_before_the_baseline():
    fast = "lib/glibc-hwcaps/x86-64-v3"
    sdk = sdk_of({f"{fast}/libb.so": elf(), f"{fast}/liba.so": elf(), "lib/libb.so": elf()})
    assert resolved(sdk, "libb.so", f"{fast}/liba.so") == ("lib/libb.so", "")


def test_a_load_is_breadth_first_and_survives_a_circle():
    sdk = sdk_of(
        {
            "liba.so": elf("libb.so", "libc.so.6", "libd.so"),
            "libb.so": elf("libe.so", "liba.so"),
            "libd.so": elf(),
            "libe.so": elf(),
            "libspare.so": elf(),
        }
    )
    main = sdk.at("liba.so")
    loaded = [library.file for library in sdk.loaded_with([main])]
    assert loaded == ["liba.so", "libb.so", "libd.so", "libe.so"]
    assert sdk.outside_needs_of(main) == ["libc.so.6"]
    assert [one.file for one in sdk.libraries if not sdk.is_linked(one)] == ["libspare.so"]


def test_a_name_counts_if_another_file_that_is_read_spells_it():
    sdk = sdk_of(
        {
            "libmain.so": elf(opens="plugins/libcode.so"),
            "libcode.so": elf(),
            "libself.so": elf(opens="libself.so"),
            "libsettings.so": elf(),
            "libdocs.so": elf(),
            "plugins.xml": text("<plugin>libsettings.so</plugin>"),
            "README.md": text("libdocs.so"),
        }
    )
    spelled = sdk.spelled_names
    assert [one.file for one in sdk.libraries if spelled.has(one.file, one)] == [
        "libcode.so",
        "libsettings.so",
    ]
    assert not spelled.is_in_code("libsettings.so", sdk.at("libsettings.so"))
    assert not spelled.has_made_up_name(sdk.at("libdocs.so"))
