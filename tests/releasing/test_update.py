"""`update` moves a recipe to another version, or changes nothing."""

import shutil
import tomllib
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from generator import api
from generator.drafting.sources import written_url
from generator.drafting.versions import spellings, with_placeholders
from tests.support.commands import build, sdkpack
from tests.support.compilers import library
from tests.support.hosting import QuietHandler, hosted
from tests.support.sdks import contents, recipe, rules, tarball, write

LIBRARY = rules(library="lib/libacme.so*")


def release(version, soname="libacme.so.1", *needs, code="int one(void) { return 1; }"):
    shutil.rmtree("sdk", ignore_errors=True)
    library(f"sdk/lib/{soname}", code, *needs)
    write("sdk/include/acme.h", version)
    Path("site").mkdir(exist_ok=True)
    return tarball(f"site/acme-{version}.tgz", "sdk", top=f"acme-{version}")


def saved(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_drafted_recipe_moves_with_its_pins_and_its_comments(empty_cache):
    release("1.0")
    release("2.0", "libacme.so.2")
    with hosted("site") as url:
        path = api.init(
            f"{url}/acme-1.0.tgz", name="acme", version="1.0", license="MIT", out="acme"
        ).path
        text = path.read_text().replace('version = "1.0"', "version = '1.0'  # Theirs.\nbuild = 2")
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        before = saved("acme")
        assert (
            "Nothing was changed" in sdkpack("update", "./acme", "--version=3.0", status=1).stderr
        )
        assert saved("acme") == before
        report = sdkpack("update", "./acme", "--version=2.0").stdout
    assert "changed libacme.so.1 to libacme.so.2" in report
    assert "now needs" not in report
    assert path.read_bytes() == before["recipe.toml"].replace(b"'1.0'", b"'2.0'").replace(
        b"= 2", b"= 0"
    )
    [wheel] = build("./acme", "--locked", "--offline", "--format=wheel")
    assert contents(wheel)["acme/include/acme.h"] == b"2.0"


def test_a_list_keeps_its_order_when_an_item_follows_the_version():
    for version in ("1.2.0", "1.3"):
        release(version)
    prefixes = 'prefix = [\n  "/opt/acme-1.2.0",  # Theirs.\n  "/srv/acme",\n]'
    folder = recipe(LIBRARY, source=f'path = "../site/acme-1.2.0.tgz"\n{prefixes}')
    api.update(folder, version="1.3")
    assert prefixes.replace("1.2.0", "{version}") in (folder / "recipe.toml").read_text()


def test_a_key_that_has_no_effect_is_reported_once(caplog):
    for version in ("1.2.0", "1.3"):
        release(version)
    folder = recipe(LIBRARY + '[values]\nspare = ""', source='path = "../site/acme-1.2.0.tgz"')
    api.update(folder, version="1.3")
    assert caplog.text.count("values.spare has no effect") == 1


def test_it_says_all_that_the_recipe_now_needs():
    release("1.2.0")
    release("1.3", "libacme.so.1", library("libfar.so"), code="int f() { return arc4random(); }")
    library("sdk/lib/libgone.so")
    tarball("site/acme-1.2.0.tgz", "sdk")
    folder = recipe(
        LIBRARY + rules(plugin="lib/libgone.so"), source='path = "../site/acme-1.2.0.tgz"'
    )
    to_do = "\n".join(api.update(folder, version="1.3").to_do)
    for expected in (
        "'lib/libgone.so' matches nothing",
        "it needs libfar.so",
        'Set glibc = "2.36"',
    ):
        assert expected in to_do
    assert 'path = "../site/acme-{version}.tgz"' in (folder / "recipe.toml").read_text()


def test_a_version_is_sought_as_the_vendor_spells_it():
    versions = ["2024.05", "2024.10", "2025.01"]
    first, *_ = map(release, versions)
    path = api.init(first, name="acme", version=versions[0], license="MIT", out="acme").path
    plain = api.init(
        "site/acme-2024.10.tgz", name="acme", version=versions[1], license="MIT", out="b"
    ).path
    for recipe_path, version in ((path, "2024.10"), (path, "2025.01"), (plain, "2025.01")):
        api.update(recipe_path, version=version)
        [wheel] = api.build(recipe_path, formats="wheel")
        assert contents(wheel)["acme/include/acme.h"] == version.encode()
    assert wheel.name.startswith("acme-2025.1+")


def test_a_source_that_would_stay_the_same_is_refused_until_its_new_place_is_given():
    release("1.2.0").rename("latest.tgz")
    folder = recipe(LIBRARY, source='path = "../latest.tgz"')
    assert (
        "would hold the binaries of 1.2.0"
        in sdkpack("update", folder, "--version=2", status=2).stderr
    )
    new = release("2.0")
    Path("latest.tgz").unlink()
    assert (
        "is not compared"
        in sdkpack("update", folder, "--version=2.0", f"--source=sdk={new}").stderr
    )
    assert 'path = "../site/acme-{version}.tgz"' in (folder / "recipe.toml").read_text()


def test_a_recipe_that_extends_another_overrules_its_version():
    release("1.2.0")
    release("2.0")
    base = recipe(LIBRARY, source='path = "../site/acme-{version}.tgz"')
    before = saved(base)
    api.update(write("mine/recipe.toml", 'extends = "../demo"\n'), version="2.0")
    assert [cell.version for cell in api.list_cells("./mine")] == ["2.0"]
    assert saved(base) == before
    assert tomllib.loads(Path("mine/recipe.toml").read_text())["package"] == {"version": "2.0"}


def test_variants_at_different_versions_move_apart():
    for version in ("1.2.0", "0.9", "0.10"):
        release(version)
    variants = '[variants.new]\n[variants.old]\npackage.version = "0.9"\n'
    folder = recipe(LIBRARY + variants, source='path = "../site/acme-{version}.tgz"')
    assert "Choose some with --variant" in sdkpack("update", folder, "--version=2", status=2).stderr
    api.update(folder, version="0.10", variants="old")
    assert [cell.version for cell in api.list_cells(folder)] == ["1.2.0", "0.10"]


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("openvino", "2025.0", "comes with sdkpack"),
        ("./demo", "next", "Write it like"),
        ("./demo", "v1.2.0", "already"),
    ],
)
def test_a_wrong_request_is_refused(name, version, message):
    recipe()
    assert message in sdkpack("update", name, "--version", version, status=2).stderr


@pytest.mark.parametrize(
    ("version", "text", "expected"),
    [
        ("1.0", "http://10.1.0.1:1/v1.0/a-1.0.tgz", "http://10.1.0.1:1/v{version}/a-{version}.tgz"),
        ("1.0", "cuda11.0/a-1.0.5.tgz", "cuda11.0/a-1.0.5.tgz"),
        ("2024.1", "openvino==2024.1.0", "openvino=={version}.0"),
        ("64", "a-64/a-64-linux-64.tgz", "a-64/a-{version}-linux-64.tgz"),
    ],
)
def test_only_the_version_itself_becomes_a_placeholder(version, text, expected):
    assert with_placeholders(text, "url", spellings(version)) == expected


def test_a_variant_that_stays_keeps_the_build_that_it_shared():
    for version in ("1.2.0", "0.9", "0.10"):
        release(version)
    variants = '[variants.new]\n[variants.old]\npackage.version = "0.9"\n'
    folder = recipe(
        LIBRARY + variants, source='path = "../site/acme-{version}.tgz"', package="build = 1"
    )
    api.update(folder, version="0.10", variants="old")
    wheels = api.build(folder, variants="*", formats="wheel")
    assert [wheel.name.split("-")[1] for wheel in wheels] == ["1.2.0+sdk.1", "0.10+sdk"]


def test_new_files_for_the_same_version_make_a_rebuild_and_new_ones_with_no_rule_are_named():
    library("first/lib/libacme.so")
    library("second/lib/libacme.so")
    library("second/lib/libmore.so.1")
    write("second/include/acme.h", "")
    folder = recipe(LIBRARY, source='path = "../first"')
    libraries, headers = api.update(folder, version="1.2.0", sources={"sdk": "second"}).hints
    assert "libmore.so.1" in libraries
    assert "include/acme.h" in headers
    assert "+sdk.1" in api.build(folder)[0].name


def test_a_wheel_is_followed_to_its_new_tag():
    path = api.init(
        "pypi:nvidia-cuda-runtime-cu12==12.1.105", name="rt", license="MIT", out="rt"
    ).path
    assert "manylinux1" in path.read_text()
    assert not api.update(path, version="12.8.90").to_do
    assert "manylinux1" not in path.read_text()
    assert api.build(path, formats="wheel", locked=True)


def publish(version, *files, mark=""):
    """site/acme-VERSION.tgz, with these files beside a library."""
    release(version)
    for path in files:
        write(f"sdk/{path}", mark or path)
    return tarball(f"site/acme-{version}.tgz", "sdk")


def versioned(rest, **options):
    source = 'path = "../site/acme-{version}.tgz"\nlayout = "tree"'
    return recipe(rest, **{"source": source, "version": "1.0", **options})


def refusal(folder, **arguments):
    before = saved(folder)
    with pytest.raises(api.SdkpackError) as raised:
        api.update(folder, **arguments)
    assert saved(folder) == before
    return str(raised.value)


def packaged(folder, **options):
    [wheel] = api.build(folder, formats="wheel", **options)
    return contents(wheel)


def test_each_number_in_a_pattern_follows_the_version_only_if_the_files_do():
    publish("1.0", "doc-1.0/tls1.0/key", "tls1.0/key", "tls1.2/public")
    publish("1.2", "doc-1.2/tls1.0/key", "tls1.0/key", "tls1.2/public")
    folder = versioned(rules(skip="doc-1.0/tls1.0/**") + rules(skip="tls1.0/**"))
    api.update(folder, version="1.2")
    text = (folder / "recipe.toml").read_text()
    assert '"doc-{version}/tls1.0/**"' in text
    assert '"tls1.0/**"' in text
    assert [path for path in packaged(folder) if "tls" in path] == ["demo/tls1.2/public"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (rules(skip="tls{version}/**"), "would package tls1.0/key"),
        (rules(skip="tls1.0/**"), "would package tls2.0/key"),
        (rules(data="*/key") + 'exclude = ["tls1.0"]', "would package tls2.0/key"),
        (rules(data="tls1.0/**"), "would pass over tls2.0/key"),
    ],
)
def test_a_pattern_that_fits_either_version_is_refused(rule, message):
    publish("1.0", "tls1.0/key", "other/key")
    publish("2.0", "tls1.0/key", "tls2.0/key", "other/key")
    assert message in refusal(versioned(rule), version="2.0")


def test_init_leaves_the_numbers_in_its_rules_for_update_to_judge():
    for version in ("1.0", "2.0"):
        release(version, f"libacme-{version}.so")
        library("sdk/lib/stubs/libtls-1.0.so")
        tarball(f"site/acme-{version}.tgz", "sdk")
    path = api.init("site/acme-1.0.tgz", name="acme", version="1.0", license="MIT", out="a").path
    assert "{version}" not in str(tomllib.loads(path.read_text())["files"])
    assert not api.update(path, version="2.0").to_do
    libraries = [name for name in packaged(path) if name.endswith(".so")]
    assert "acme/lib/libacme-2.0.so" in libraries
    assert "tls" not in str(libraries)


def test_a_variable_that_would_lead_to_nothing_is_refused_until_it_is_corrected():
    publish("1.0", "share/my models/a")
    publish("2.0", "models/a")
    env = '[env]\nCACHE = "{prefix}/never-there"\nMODELS = "{prefix}/%s"\n'
    message = refusal(versioned(env % "share/my models"), version="2.0")
    assert "MODELS would lead to nothing" in message
    assert not api.update(versioned(env % "models"), version="2.0").to_do


def test_the_old_binaries_are_not_given_a_new_version():
    old = publish("1.0")
    assert "binaries of 1.0" in refusal(versioned(""), version="2.0", sources={"sdk": old})
    copy = shutil.copy(old, "site/acme-2.0.tgz")
    assert "binaries of 1.0" in refusal(versioned(""), version="2.0")
    write("docs-1.0/a.txt", "old")
    write("docs-2.0/a.txt", "new")
    docs = '[sources.docs]\npath = "../docs-{version}"\nlayout = "tree"\n'
    folder = versioned(docs, source=f'path = "../{copy}"\nlayout = "tree"')
    assert "the source sdk has not changed" in refusal(folder, version="2.0")


def test_a_file_that_the_vendor_replaced_is_pinned_for_all_that_share_it_or_for_none(empty_cache):
    publish("1.0", "a.txt", mark="first")
    with hosted("site") as url:
        source = f'url = "{url}/acme-{{version}}.tgz"\nlayout = "tree"'
        folder = versioned("[variants.cpu]\n[variants.gpu]\n", source=source)
        api.lock(folder)
        publish("1.0", "a.txt", mark="second")
        again = {"version": "1.0", "sources": {"sdk": f"{url}/acme-1.0.tgz"}}
        assert "choose it too" in refusal(folder, variants="gpu", **again)
        api.update(folder, **again)
    assert b"second" in packaged(folder, variants="cpu", offline=True).values()


class ByQuery(QuietHandler):
    """Gives the file that the query names. With none, /latest gives 3.0 and /get nothing."""

    def translate_path(self, path):
        address = urlsplit(path)
        default = "acme-3.0.tgz" if address.path == "/latest" else "missing"
        query = dict(parse_qsl(address.query))
        name = f"acme-{query['id']}.0.tgz" if "id" in query else query.get("file", default)
        return f"{self.directory}/{name}"


@pytest.mark.parametrize(
    ("keys", "asked", "written"),
    [
        ("public_url = true", "latest?file=acme-2.0.tgz", "latest?file=acme-{version}.tgz"),
        ("public_url = true", "get?file=acme-2.0.tgz&key=SECRET", "get?file=acme-{version}.tgz"),
        ("", "latest?file=acme-2.0.tgz&key=SECRET", "latest?file=acme-{version}.tgz"),
        ("", "get?id=2&key=SECRET", "get"),
        ("", "latest?id=2&key=SECRET", None),
        ("", "get?file=absent&key=SECRET", None),
    ],
)
def test_a_query_chooses_the_file_and_no_secret_is_kept(empty_cache, keys, asked, written):
    for version in ("1.0", "2.0", "3.0"):
        release(version)
    with hosted("site", ByQuery) as url:
        folder = versioned("", source=f'url = "{url}/get?file=acme-1.0.tgz"\nlayout="tree"\n{keys}')
        before, given = saved(folder), f"{url.replace('//', '//me:SECRET@')}/{asked}"
        status = 0 if written else 1 if "absent" in asked else 2
        done = sdkpack("update", folder, "--version=2.0", f"--source=sdk={given}", status=status)
    assert "SECRET" not in f"{done.stdout}{done.stderr}{saved(folder)}"
    if written is None:
        assert saved(folder) == before
        return
    assert f'url = "{url}/{written}"' in (folder / "recipe.toml").read_text()
    assert ("without its query" in done.stdout) == (written == "get")
    assert packaged(folder, locked=True, offline=True)["demo/include/acme.h"] == b"2.0"


def test_a_recipe_keeps_carriage_returns_as_its_line_ends():
    publish("1.0")
    publish("2.0")
    path = versioned("") / "recipe.toml"
    path.write_bytes(old := path.read_bytes().replace(b"\n", b"\r"))
    api.update(path, version="2.0")
    assert path.read_bytes() == old.replace(b'"1.0"', b'"2.0"')


def test_one_variant_of_an_extended_recipe_gets_its_file_and_the_other_keeps_its_own():
    for name in ("cpu-1.0", "gpu-1.0", "cpu-2.0", "gpu-r3"):
        publish(name, "a.txt", mark=name)
    source = 'path = "../site/acme-{variant}-{version}.tgz"\nlayout = "tree"'
    versioned("[variants.cpu]\n[variants.gpu]\n", source=source)
    mine = write("deep/mine/recipe.toml", 'extends = "../../demo"\n').parent
    given = {"version": "2.0", "sources": {"sdk": "site/acme-gpu-r3.tgz"}}
    assert "is one file" in refusal(mine, **given)
    api.update(mine, variants="gpu", **given)
    assert b"cpu-2.0" in packaged(mine, variants="cpu").values()
    assert b"gpu-r3" in packaged(mine, variants="gpu").values()


def test_what_may_have_been_renamed_is_pointed_out():
    old = publish("1.0", "keys/a", "models/a")
    publish("2.0", "weights/a")
    [hint] = api.update(versioned(rules(skip="keys/**")), version="2.0").hints
    assert "'keys/**' now leaves out nothing" in hint
    old.unlink()
    [hint] = api.update(versioned('[env]\nMODELS = "{prefix}/models"'), version="2.0").hints
    assert "MODELS leads to nothing" in hint


def test_two_files_cannot_share_an_address_that_has_lost_its_query(empty_cache):
    for version in ("1.0", "2.0", "3.0"):
        release(version)
    folder = versioned('[sources.more]\npath = "../site/acme-1.0.tgz"\nlayout = "tree"')
    with hosted("site", ByQuery) as url:
        given = {"sdk": f"{url}/get?id=2", "more": f"{url}/get?id=3"}
        assert "differ only in a part" in refusal(folder, version="2.0", sources=given)


def drafted(address):
    return api.init(address, name="demo", version="1.0", license="MIT", out="demo").path


def test_the_old_version_keeps_its_file_when_a_query_chooses_it(empty_cache):
    for version in ("1.0", "2.0"):
        release(version)
    with hosted("site", ByQuery) as url:
        path = drafted(f"{url}/get?file=acme-1.0.tgz")
        api.update(path, version="2.0", sources={"sdk": f"{url}/get?file=acme-2.0.tgz"})
    assert packaged(path, locked=True, offline=True)["demo/include/acme.h"] == b"2.0"
    path.write_text(path.read_text().replace('version = "2.0"', 'version = "1.0"'))
    assert packaged(path, locked=True, offline=True)["demo/include/acme.h"] == b"1.0"


@pytest.mark.parametrize(("old", "new"), [("get?id=1", "get?id=2"), ("latest", "latest")])
def test_a_pin_never_passes_to_another_version(empty_cache, old, new):
    shutil.copy(release("1.0"), "site/acme-3.0.tgz")
    with hosted("site", ByQuery) as url:
        path = drafted(f"{url}/{old}")
        shutil.copy(release("2.0"), "site/acme-3.0.tgz")
        arguments = {"version": "2.0", "sources": {"sdk": f"{url}/{new}"}}
        assert "pinned to the file of another version" in refusal(path.parent, **arguments)
        path.with_suffix(".lock").unlink()
        api.update(path, **arguments)
    assert packaged(path, locked=True, offline=True)["demo/include/acme.h"] == b"2.0"


def test_an_address_that_the_recipe_foresees_leaves_its_line_alone(empty_cache):
    for name in ("a-1.0", "b-1.0", "a-2.0", "b-2.0"):
        release(name)
    with hosted("site", ByQuery) as url:
        address = url + "/get?file=acme-{variant}-{version}.tgz&os=linux"
        folder = versioned("[variants.a]\n[variants.b]\n", source=f'url = "{address}"')
        (path := folder / "recipe.toml").write_text(path.read_text() + LIBRARY)
        before, given = path.read_text(), address.format(variant="b", version="2.0")
        api.update(folder, version="2.0", variants="b", sources={"sdk": given})
    assert path.read_text() == before.replace('"1.0"', '"2.0"')


KEY, COMMIT = "Zq81mKx04TbW7rLp", "3f786850e387550fdab836ed7e6dc881de23001b"


@pytest.mark.parametrize(
    ("given", "present", "written"),
    [
        ("get?v=2.0&sig=a.b&f=a.zip&p=/me/a.zip", "", "get?v=2.0&f=a.zip"),
        ("get?os=linux&key=new", "get?os=linux&key=old", "get?os=linux"),
        (f"{KEY}/b.tgz", "a.tgz", "KEY/b.tgz"),
        (f"{KEY}/b.tgz", f"{KEY}/a.tgz", f"{KEY}/b.tgz"),
        (f"{COMMIT}/VisualStudio2019/b.tgz", "", f"{COMMIT}/VisualStudio2019/b.tgz"),
    ],
)
def test_which_parts_of_an_address_are_written(given, present, written):
    site = "https://a.test/"
    assert written_url(site + given, site + present) == site + written


@pytest.mark.parametrize("name", [KEY, COMMIT])
def test_a_key_in_a_folder_is_left_out_and_what_may_be_one_is_reported(empty_cache, caplog, name):
    for version in ("1.0", "2.0"):
        Path(f"site/{name}{version[0]}").mkdir(parents=True)
        release(version).rename(f"site/{name}{version[0]}/acme-{version}.tgz")
    with hosted("site") as url:
        path = drafted(f"{url}/{name}1/acme-1.0.tgz")
        done = api.update(path, version="2.0", sources={"sdk": f"{url}/{name}2/acme-2.0.tgz"})
    assert (name in str(saved("demo"))) == (name == COMMIT)
    words = "could be your key" if name == COMMIT else "without its query, token or key"
    assert words in caplog.text and words in str(done.hints)
    assert packaged(path, locked=True, offline=True)["demo/include/acme.h"] == b"2.0"


@pytest.mark.parametrize("top", ["", "build = 3\n"])
def test_an_override_goes_once_it_says_what_is_inherited(top):
    for name in ("1.0", "r2", "2.0"):
        publish(name)
    path = versioned("[variants.b]\n[variants.a]\n") / "recipe.toml"
    path.write_text(before := path.read_text().replace("[package]\n", f"[package]\n{top}"))
    api.update(path, version="1.0", variants="b", sources={"sdk": "site/acme-r2.tgz"})
    assert tomllib.loads(path.read_text())["variants"]["b"].keys() == {"package", "sources"}
    api.update(path, version="2.0", variants="b", sources={"sdk": "site/acme-2.0.tgz"})
    expected = before.replace('"1.0"', '"2.0"').replace("build = 3", "build = 0")
    assert tomllib.loads(path.read_text()) == tomllib.loads(expected)
