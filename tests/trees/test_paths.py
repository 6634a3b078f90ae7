"""Variables, and the absolute paths that an SDK's files have baked in."""

import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from generator import api
from generator.binaries import strings
from generator.vendoring.paths import baked
from tests.support.commands import run, statuses, verdict
from tests.support.compilers import library, program
from tests.support.sdks import contents, extract, index_json, recipe, rules, write
from tests.trees.installing import FORMATS, answer, draft, packaged
from tests.trees.sdks import FLOORS, HEADERS, PRINTS_ACME, conda_source, returning, script

both_formats = pytest.mark.parametrize("package_format", FORMATS)
SETS_THE_DATABASE = '[env]\nACME_DB = "{prefix}/share/acme/db"\n'


def baked_sdk(path="/opt/acme-1.0/share/acme/db"):
    code = returning(f'number_in(getenv("ACME_DB") ? getenv("ACME_DB") : "{path}")')
    program("sdk/bin/tool", PRINTS_ACME, library("sdk/lib/libacme.so", code))
    write("sdk/share/acme/db", "42")


@both_formats
def test_a_path_in_a_binary_stops_the_build_until_a_variable_answers_it(package_format):
    baked_sdk()
    path = draft()
    assert '[baked."share/acme/db"]\nundecided' in path.read_text()
    with pytest.raises(api.SdkpackError, match="so looks for share/acme/db") as stop:
        api.build(path, formats=package_format)
    assert '[env] NAME = "{prefix}/share/acme/db"' in str(stop.value)
    test = '[test]\nfunction = "acme"\nreturns = 42\n'
    path.write_text(path.read_text() + SETS_THE_DATABASE + test)
    sdk = packaged(package_format)
    assert sdk.run("tool") == "42"
    assert sdk.run("tool", env={"ACME_DB": str(write("mine", "7"))}) == "7"
    if sdk.python:
        assert run(sdk.python, "-c", "import acme; print(acme.load().acme())").stdout == "42\n"
    else:
        assert sdk.activated(sdk.tree / "bin/tool") == "42"
    [package] = Path("dist").iterdir()
    assert statuses(verdict(package, "--no-standard"))["call"] == "passed"


def test_a_path_can_be_called_harmless():
    baked_sdk()
    path = draft()
    answer(path, "share/acme/db", 'harmless = "It is only a default."')
    assert len(api.build(path)) == 2


@pytest.mark.parametrize(
    "text", ["/share/acme/db", "/../share/acme/db", "%s/share/acme/db", "see /opt/a/share/acme/db"]
)
def test_text_that_is_no_whole_path_asks_no_question(text):
    baked_sdk(text)
    assert "undecided" not in draft().read_text()


@both_formats
def test_a_variables_value_stays_text(package_format):
    value = "it's $HOME `id` %PATH% \\ {x,y} é"
    program("sdk/bin/tool", f'{HEADERS} int main() {{ fputs(getenv("ODD"), stdout); }}')
    draft(more=f"[env]\nODD = {json.dumps(value)}")
    sdk = packaged(package_format)
    assert sdk.run("tool") == value
    if package_format == "conda":
        assert sdk.activated(sdk.tree / "bin/tool") == value


def test_deactivating_puts_back_what_a_variable_was():
    baked_sdk()
    draft(more=SETS_THE_DATABASE)
    prefix = packaged("conda").prefix
    both = ". etc/conda/activate.d/*; . etc/conda/deactivate.d/*; env"
    for before in ({}, {"ACME_DB": ""}, {"ACME_DB": "mine"}):
        after = run("/bin/sh", "-uc", both, cwd=prefix, env=before | {"CONDA_PREFIX": "/x"}).stdout
        assert [line for line in after.split() if "ACME" in line] == [
            f"{name}={value}" for name, value in before.items()
        ]


def test_roles_have_folders_that_a_variable_can_name():
    write("sdk/models/net.bin", "")
    library("sdk/lib/libacme.so")
    text = rules(library="lib/*", data="models/*") + '[env]\nA = "{data}/net.bin:{lib}"'
    wheel, conda = map(contents, api.build(recipe(text)))
    assert json.loads(wheel["demo/sdkpack.json"])["env"] == {
        "A": "${root}/demo/share/net.bin:${root}/demo/lib"
    }
    assert b'"$CONDA_PREFIX"/share/demo/net.bin:' in conda["etc/conda/activate.d/demo-sdk.sh"]


@pytest.mark.parametrize("line", ['PATH = "x"', '"A B" = "x"', 'A = "x\\ny"'])
def test_a_variable_that_cannot_work_is_refused(line):
    with pytest.raises(api.UsageError, match=r"\[env\]|one line"):
        api.list_cells(recipe(rules(data="*") + f"[env]\n{line}"))


def test_a_conda_sources_placeholders_are_carried_over():
    path = draft(conda_source())
    sdk = packaged("conda")
    assert (sdk.run("tool"), sdk.run("show")) == ("42", "42\n")
    assert index_json(next(Path("dist").iterdir()))["constrains"] == ["up <0a0"]
    with pytest.raises(api.SdkpackError, match="so looks for share/acme/db"):
        api.build(path, formats="wheel")
    path.write_text(path.read_text() + SETS_THE_DATABASE)
    sdk = packaged("wheel")
    assert (sdk.run("tool"), sdk.run("show")) == ("42", "42\n")


def test_a_placeholder_is_carried_over_by_roles_too_if_its_file_keeps_its_place():
    source = f'path = "../{conda_source()}"'
    text = FLOORS + rules(library="lib/*", program="bin/*")
    with pytest.raises(api.SdkpackError, match="looks for share/acme/db"):
        api.build(recipe(text + rules(data="share/acme/db"), source=source, name="moved"))
    recipe(text + rules(data="share/**"), source=source, name="acme")
    assert packaged("conda").run("tool") == "42"


def test_a_moved_tree_cannot_keep_a_binarys_placeholder_and_says_how():
    source = f'path = "../{conda_source()}"\nlayout = "tree"'
    with pytest.raises(api.SdkpackError, match=r'\[conda\] replaces = "NAME"'):
        api.build(recipe("", source=source), formats="conda")


def test_a_moved_trees_paths_to_its_dependencies_stay_in_the_prefix(caplog):
    source = f'path = "../{conda_source("echo PREFIX/bin/m4 -LPREFIX/lib")}"\nlayout = "tree"'
    recipe(FLOORS + rules(program="bin/*") + SETS_THE_DATABASE, source=source, name="acme")
    sdk = packaged("conda")
    expected = ["42", f"{sdk.prefix}/bin/m4", f"-L{sdk.tree}/lib", f"-L{sdk.prefix}/lib"]
    assert sdk.run("show").split() == expected
    api.build(Path("acme/recipe.toml"), formats="wheel")
    assert "bin/show may run bin/m4 of its conda prefix, which no wheel has" in caplog.text


def packaged_bytes(package, ending):
    [data] = [data for path, data in contents(package).items() if path.endswith(ending)]
    return data


def questions(source="sdk"):
    return api.init(source, name="acme", version="1", license="MIT", out="acme").baked_paths


def tree_recipe(source_keys="", more=""):
    source = f'path = "../sdk"\nlayout = "tree"\n{source_keys}'
    return recipe(FLOORS + rules(program="bin/*") + more, source=source, name="acme")


def test_a_library_copied_from_a_toolkit_does_not_make_the_toolkits_folder_the_sdks():
    library("sdk/lib64/libcudart.so")
    write("sdk/include/acme.h", "")
    paths = "/usr/local/cuda/lib64/libcudart.so /usr/local/cuda/include"
    write("sdk/lib64/cmake/acme/acmeConfig.cmake", f"set(needs {paths})")
    text = "#!/bin/sh\n/usr/local/cuda/bin/nvcc\n"
    script("sdk/bin/compile", text)
    for package in api.build(tree_recipe()):
        files = contents(package)
        top = "acme" if package.suffix == ".whl" else "opt/acme"
        assert files[f"{top}/bin/compile"] == text.encode()
        config = files[f"{top}/lib64/cmake/acme/acmeConfig.cmake"]
        assert config.endswith(b"_DIR}/../../libcudart.so /usr/local/cuda/include)")


def test_someone_elses_path_to_a_command_is_neither_changed_nor_asked_about():
    program("sdk/bin/acme", "int main() {}")
    text = '{"includes": "/app/.paas/acme/bin/acme"}'
    write("sdk/etc/vendors.json", text)
    assert questions() == ()
    for package in api.build("acme/recipe.toml"):
        assert packaged_bytes(package, "vendors.json") == text.encode()


@both_formats
def test_a_guessed_prefix_changes_nothing_until_the_recipe_states_it(package_format):
    text = "#!/bin/sh\ncat /opt/acme/share/acme/db\n"
    write("sdk/share/acme/db", "42")
    script("sdk/bin/show", text)
    with pytest.raises(api.SdkpackError, match=r'\[sources.sdk\] prefix = "/opt/acme"'):
        api.build(tree_recipe(), formats=package_format)
    harmless = '[baked."share/acme/db"]\nharmless = "It is not ours."\n'
    [package] = api.build(tree_recipe(more=harmless), formats=package_format, out="kept")
    assert packaged_bytes(package, "acme/bin/show") == text.encode()
    Path("acme/recipe.toml").unlink()
    assert 'prefix = "/opt/acme"' in draft().read_text()
    assert packaged(package_format).run("show") == "42"


def test_a_script_that_only_users_run_has_its_prefix_drafted():
    library("sdk/lib/libacme.so")
    write("sdk/share/acme/db", "")
    script("sdk/share/tools/show", "#!/bin/sh\ncat /opt/acme/share/acme/db\n")
    assert 'prefix = "/opt/acme"' in draft().read_text()


def test_several_prefixes_are_drafted_and_each_finds_its_folder():
    write("sdk/one/share/acme/db", "4")
    write("sdk/two/etc/acme/rc", "2")
    script("sdk/bin/show", "#!/bin/sh\ncat /opt/a/share/acme/db /srv/b/etc/acme/rc\n")
    assert 'prefix = ["/opt/a", "/srv/b"]' in draft().read_text()
    assert packaged("wheel").run("show") == "42"


@both_formats
def test_harmless_overrules_a_stated_prefix(package_format, caplog):
    settings, commands = "db=/opt/acme/share/acme/db\n", "#!/bin/sh\ncat /opt/acme/share/acme/db\n"
    write("sdk/share/acme/db", "")
    write("sdk/etc/acme.conf", settings)
    script("sdk/bin/show", commands)
    path = tree_recipe('prefix = "/opt/acme"', '[baked."share/acme/db"]\nharmless = "Not ours."\n')
    [package] = api.build(path, formats=package_format)
    assert packaged_bytes(package, "acme.conf") == settings.encode()
    assert packaged_bytes(package, "acme/bin/show") == commands.encode()
    assert "bin/show keeps /opt/acme/share/acme/db" in caplog.text


def test_harmless_for_the_whole_tree_leaves_scripts_and_build_files_working():
    write("sdk/share/acme/db", "42")
    script("sdk/bin/show", "#!/bin/sh\ntop=/opt/acme\ncat $top/share/acme/db\n")
    write("sdk/lib/pkgconfig/a.pc", "prefix=/opt/acme\nName: -\nDescription: -\nVersion: 1\n")
    tree_recipe(more='[baked."."]\nharmless = "It is only printed."\n')
    sdk = packaged("wheel")
    assert sdk.run("show") == "42"
    assert Path(*sdk.pkg_config("--variable=prefix", "a")).resolve() == sdk.tree.resolve()


def system_package():
    write("sdk/DEBIAN/control", "Package: acme\nVersion: 1\nArchitecture: amd64\n")
    run("dpkg-deb", "--build", "sdk", "acme.deb")
    return "acme.deb"


def test_a_folder_in_a_search_list_is_asked_about():
    library("sdk/usr/lib/libacme.so", returning('number_in(".:/etc/acme.d")'))
    write("sdk/etc/acme.d/acme.conf", "")
    assert questions(system_package()) == ("etc/acme.d",)


def test_only_the_files_that_the_sdk_may_read_are_asked_about():
    program("sdk/usr/bin/acme", returning('number_in("%s/systemd")') + "\n" + PRINTS_ACME)
    holders = {
        "read": "usr/share/acme/rc",
        "backup": "usr/share/acme/rc.d/a.conf.orig",
        "mailcap": "usr/lib/mime/packages/acme",
        "rotated": "etc/logrotate.d/acme",
    }
    write("sdk/usr/share/acme/rc.d/a.conf", "")
    write("sdk/usr/lib/systemd/system/acme.service", "ExecStart=/usr/bin/acme\n")
    for target, holder in holders.items():
        write(f"sdk/{holder}", f"run /usr/share/acme/{target}\n")
        write(f"sdk/usr/share/acme/{target}", "")
    assert questions(system_package()) == ("share/acme/read",)


def test_a_backup_is_read_if_a_file_of_the_sdk_names_it():
    library("sdk/usr/lib/libacme.so", returning('number_in("named.conf.orig")'))
    for name in ("named", "other"):
        write(f"sdk/usr/share/acme/{name}.conf", "")
        write(f"sdk/usr/share/acme/{name}.conf.orig", f"/usr/share/acme/{name}_db\n")
        write(f"sdk/usr/share/acme/{name}_db", "")
    assert questions(system_package()) == ("share/acme/named_db",)


def test_work_on_baked_paths_does_not_grow_with_the_square_of_the_files(monkeypatch):
    count = 100
    for number in range(count):
        write(f"sdk/include/{number}.h", "")
        write(f"sdk/etc/{number}.conf", "/opt/acme/include")
        write(f"sdk/etc/{number}.conf.orig", "/opt/acme/db")
    script("sdk/bin/show", "#!/bin/sh\n")
    write("sdk/db", "")
    searches, tests = Mock(wraps=strings._ranges), Mock(wraps=baked.may_be_read_at_run_time)
    monkeypatch.setattr(strings, "_ranges", searches)
    monkeypatch.setattr(baked, "may_be_read_at_run_time", tests)
    api.dry_run(tree_recipe('prefix = "/opt/acme"'), formats="wheel")
    assert count < searches.call_count < 20 * count and count <= tests.call_count < 20 * count


def test_a_folder_of_another_name_is_read_if_a_binary_names_it():
    library("sdk/usr/lib/libacme.so", returning('number_in("%s/presets/%s")'))
    write("sdk/usr/share/presets/fast", "/usr/share/acme/db\n")
    write("sdk/usr/share/acme/db", "")
    assert questions(system_package()) == ("share/acme/db",)


def test_a_list_of_modules_gives_its_paths_away():
    library("sdk/lib/libacme.so")
    library("sdk/lib/acme/loaders/png.so", soname="")
    write("sdk/lib/acme/loaders.cache", '"/opt/acme/lib/acme/loaders/png.so"\n')
    assert questions() == ("lib/acme/loaders/png.so",)
    tree = packaged("conda").tree
    assert (tree / "lib/acme/loaders.cache").read_text() == f'"{tree}/lib/acme/loaders/png.so"\n'


def test_a_folder_and_what_is_in_it_are_one_question():
    code = 'number_in("/opt/acme/etc/acme") + number_in("/opt/acme/etc/acme/db")'
    library("sdk/lib/libacme.so", returning(code))
    write("sdk/etc/acme/db", "")
    assert questions() == ("etc/acme",)


def test_one_distributions_place_for_certificates_is_asked_about(caplog):
    bundle = "/etc/pki/tls/certs/ca-bundle.crt"
    library("sdk/lib/libacme.so", returning(f'number_in("{bundle}")'))
    each = 'number_in("/etc/pki/tls/cert.pem") + number_in("/etc/ssl/certs/ca-certificates.crt")'
    library("sdk/lib/libportable.so", returning(each))
    assert questions() == (bundle,)
    path = Path("acme/recipe.toml")
    api.build(path, formats="wheel")
    assert "lib/libacme.so looks there for certificates" in caplog.text
    caplog.clear()
    answer(path, bundle, 'harmless = "Its callers give their own."')
    api.build(path, formats="wheel", out="answered")
    assert "certificates" not in caplog.text


@pytest.mark.parametrize("width", ["", "L"])
def test_a_path_in_a_dll_stops_the_build(width):
    path = json.dumps(r"C:\Program Files\acme\lib\modules")
    code = f"const void *acme(void) {{ return {width}{path}; }}"
    library("sdk/bin/acme.dll", code, platform="win-64")
    library("sdk/lib/modules/legacy.dll", platform="win-64")
    assert questions() == ("lib/modules",)
    with pytest.raises(api.SdkpackError, match="dll looks for lib/modules"):
        api.build("acme/recipe.toml", formats="conda")


def test_a_prefix_in_settings_is_replaced_in_conda_and_stops_a_wheel():
    library("sdk/lib/libacme.so")
    write("sdk/share/acme/db", "")
    write("sdk/etc/acme.conf", "db=/opt/acme/share/acme/db\nfonts=/usr/share/fonts\n")
    path = draft()
    with pytest.raises(api.SdkpackError, match="conf looks for share/acme/db"):
        api.build(path, formats="wheel")
    tree = packaged("conda").tree
    expected = f"db={tree}/share/acme/db\nfonts=/usr/share/fonts\n"
    assert (tree / "etc/acme.conf").read_text() == expected


@both_formats
def test_under_usr_only_the_sdks_own_paths_are_replaced(package_format):
    library("sdk/lib/libacme.so")
    write("sdk/share/acme/db", "42\n")
    script("sdk/bin/show", "#!/usr/bin/env sh\n/usr/bin/cat /usr/share/acme/db; echo /usr/lib\n")
    draft()
    assert packaged(package_format).run("show") == "42\n/usr/lib\n"


@both_formats
def test_a_prefix_that_no_file_gives_away_can_be_stated(package_format):
    write("sdk/db", "42\n")
    script("sdk/bin/show", '#!/bin/sh\nTOP=/srv/acme\nread n < "$TOP/db"; echo $n\n')
    source = 'path = "../sdk"\nlayout = "tree"\nprefix = "/srv/acme"'
    recipe(rules(program="bin/*"), source=source, name="acme")
    assert packaged(package_format).run("show") == "42\n"


@pytest.mark.parametrize("name", ["kernels/a.cu", "changepoints.dat", "info/db", "page.html"])
def test_data_that_looks_like_a_document_or_a_source_is_asked_about(name):
    library("sdk/lib/libacme.so", returning(f'number_in("/opt/acme/share/acme/{name}")'))
    write(f"sdk/share/acme/{name}", "")
    assert f'[baked."share/acme/{name}"]' in draft().read_text()


def test_a_system_packages_paths_have_no_prefix_and_are_still_found():
    code = returning('number_in("/usr/share/acme") + number_in("x;/usr/lib/acme/5/?.so")')
    program("sdk/usr/bin/tool", code + "\n" + PRINTS_ACME)
    write("sdk/usr/share/acme/db", "")
    library("sdk/usr/lib/libmodule.so.2")
    Path("sdk/usr/lib/acme/5").mkdir(parents=True)
    Path("sdk/usr/lib/acme/5/module.so").symlink_to("../../libmodule.so.2")
    drafted = api.init("sdk", name="acme", version="1", license="MIT")
    assert drafted.baked_paths == ("lib/acme/5", "share/acme")


@pytest.mark.parametrize("value", ["share/acme/db.bak", "share/acme2", "lib"])
def test_a_variable_for_something_else_answers_nothing(value):
    baked_sdk()
    with pytest.raises(api.SdkpackError, match="looks for share/acme/db"):
        api.build(draft(more=f'[env]\nOTHER = "{{prefix}}/{value}"'))


SCRIPT = """#!/bin/sh
# It's in /opt/acme/share/acme/db.
. /opt/acme/share/acme/functions.sh
case x in x) cat /opt/acme/share/acme/db ;; esac
echo "$(cat '/opt/acme/share/acme/db') $(sourced)"
awk 'BEGIN {
  getline n < "/opt/acme/share/acme/db"; print n }'
while read -r path; do cat "$path"; done <<END
/opt/acme/share/acme/db
END
"""


@both_formats
def test_a_mended_script_reaches_a_folder_whose_name_the_shell_would_act_on(package_format):
    folder = "sdk/Acme's $DK"
    write(f"{folder}/lib/pkgconfig/acme.pc", "prefix=/opt/acme\n")
    write(f"{folder}/share/db", "42\n")
    paths = ["/opt/acme/share/db", "'/opt/acme/share/db'", '"/opt/acme/share/db"']
    script("sdk/bin/show", f"#!/bin/sh\ncat {' '.join(paths)}\n")
    tree_recipe()
    assert packaged(package_format).run("show") == "42\n" * 3


def test_a_wheels_script_is_mended_however_it_quotes_and_wherever_it_lies():
    library("sdk/lib/libacme.so")
    write("sdk/share/acme/db", "42\n")
    write("sdk/share/acme/functions.sh", "#!/bin/sh\nsourced() { cat /opt/acme/share/acme/db; }")
    script("sdk/bin/show", SCRIPT)
    [wheel] = api.build(draft(), formats="wheel")
    show = extract(wheel, "site packages") / "acme/bin/show"
    assert run("sh", show).stdout.split() == ["42"] * 5


def test_a_path_that_no_variable_can_stand_for_in_a_script_stops_a_wheel():
    library("sdk/lib/libacme.so")
    write("sdk/share/acme/db", "")
    script("sdk/bin/show", "#!/bin/sh\nsh <<'END'\ncat /opt/acme/share/acme/db\nEND\n")
    with pytest.raises(api.SdkpackError, match="bin/show looks for share/acme/db"):
        api.build(draft(), formats="wheel")


@both_formats
def test_a_script_is_run_by_the_sdks_own_interpreter(package_format):
    program("sdk/bin/lang", f"{HEADERS} int main(int n, char **words) {{ puts(words[1]); }}")
    script("sdk/bin/job", "#!/opt/acme/bin/lang -w\n")
    draft()
    assert packaged(package_format).run("job") == "-w\n"


@both_formats
def test_a_vendors_cmake_function_and_terse_pkg_config_files_work(package_format):
    library("sdk/usr/lib/libacme.so", "int acme(void) { return 42; }")
    write("sdk/usr/include/x86_64-linux-gnu/acme.h", "int acme(void);")
    write(
        "sdk/usr/lib/cmake/Vendor/VendorConfig.cmake",
        "function(use it)\n  target_link_libraries(${it} /usr/lib/libacme.so)\nendfunction()",
    )
    about = "prefix=/usr\nName: -\nDescription: -\nVersion: 1\n"
    write("sdk/usr/lib/pkgconfig/terse.pc", about + "Libs: -lacme")
    write("sdk/usr/lib/pkgconfig/path.pc", about + "Libs: ${prefix}/lib/libacme.so")
    Path("sdk/usr/lib/pkgconfig/alias.pc").symlink_to("terse.pc")
    draft()
    sdk = packaged(package_format)
    assert run(sdk.cmake_app("find_package(Vendor)\nuse(app)", PRINTS_ACME)).stdout == "42"
    source = write("main.c", "#include <acme.h>\n" + PRINTS_ACME)
    for name in ("terse", "path", "alias"):
        run("gcc", source, *sdk.pkg_config("--cflags", "--libs", name), "-o", "app")
        assert run("./app", env={}).stdout == "42"


@both_formats
def test_a_cmake_file_can_climb_from_its_own_absolute_folder(package_format):
    library("sdk/usr/lib/libacme.so", "int acme(void) { return 42; }")
    write(
        "sdk/usr/lib/cmake/Vendor/VendorConfig.cmake",
        'get_filename_component(up "/usr/lib/cmake/Vendor" PATH)\n'
        'get_filename_component(up "${up}" PATH)\nset(VENDOR "${up}/libacme.so")',
    )
    draft()
    commands = "find_package(Vendor)\ntarget_link_libraries(app ${VENDOR})"
    assert run(packaged(package_format).cmake_app(commands, PRINTS_ACME)).stdout == "42"
