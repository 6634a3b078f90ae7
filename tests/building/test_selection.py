"""Which files a recipe's rules take, and the slips in them that are refused."""

import json

import pytest

from generator import api
from generator.base.errors import SdkpackError
from generator.base.globs import alternatives
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, tarball, write

FILES = ("share/acme/a.dat", "share/acme/internal/licence.key", "share/acme/internal/deep/b.dat")
DATA = rules(data="share/**")


def packaged(text, files=FILES):
    """The files that the wheel takes from an archive with the top folder acme-1.0."""
    for path in files:
        write(f"sdk/{path}", path)
    tarball("sdk.tar", "sdk", "acme-1.0", "w")
    [wheel] = api.build(recipe(text, source='path = "../sdk.tar"'), formats="wheel")
    held = [name.removeprefix("demo/") for name in contents(wheel)]
    return sorted(name for name in held if name.startswith(("share/", "include/")))


def excluding(*globs, rule=DATA):
    return f"{rule}exclude = {json.dumps(globs)}\n"


FROM_THE_TOP = [
    "share/acme/internal",
    "share/acme/internal/",
    "./share/*/internal",
    "acme-1.0/share/acme/internal",
    "share/acme/{internal,other}",
    "share/acme/int*/",
]


@pytest.mark.parametrize("glob", [*FROM_THE_TOP, "internal", "internal/**", "acme/internal"])
def test_an_exclude_that_names_a_folder_leaves_out_its_files(glob):
    assert packaged(excluding(glob)) == ["share/acme/a.dat"]


@pytest.mark.parametrize("glob", FROM_THE_TOP)
def test_a_skip_that_names_a_folder_leaves_out_its_files(glob):
    assert packaged(rules(skip=glob) + DATA) == ["share/acme/a.dat"]


def test_a_glob_that_matches_as_written_gets_no_wider_meaning():
    files = ("src/private.h", "Eigen/src/Core.h", "lib/a.h", "lib/sub/b.h")
    text = rules(skip="lib/*") + excluding("src/**", rule=rules(header="**/*.h"))
    assert packaged(text, files) == ["include/Eigen/src/Core.h", "include/lib/sub/b.h"]


@pytest.mark.parametrize(
    ("glob", "meant"),
    [
        ("share/acme/internl/**", "share/acme/internal/**"),
        ("share/acme/intenral", "share/acme/internal"),
        ("share/acme/Internal", "share/acme/internal"),
        ("**/license.key", "**/licence.key"),
        ("**/*.KEY", "**/*.key"),
        ("share/internal/**", "share/**/internal/**"),
        ("share\\acme\\internal", "share/acme/internal"),
        ("/share/acme/internal", "share/acme/internal"),
        ("acme-1.1/share/acme/internal", "acme-1.0/share/acme/internal"),
        ("share/acme/int*", "share/acme/int*/**"),
    ],
)
@pytest.mark.parametrize("kind", ["exclude", "skip"])
def test_a_near_miss_is_refused_with_what_was_meant(glob, meant, kind):
    text = excluding(glob) if kind == "exclude" else rules(skip=glob) + DATA
    with pytest.raises(SdkpackError) as refused:
        packaged(text)
    assert f"leaves out nothing. Did you mean {meant!r}?" in str(refused.value)


def test_each_alternative_of_an_exclude_is_checked():
    with pytest.raises(SdkpackError, match="Did you mean 'share/acme/internal'"):
        packaged(excluding("share/acme/{a.dat,internl}"), (*FILES, "share/acme/kept"))


def test_an_exclude_may_start_with_the_name_of_a_source_that_is_a_folder():
    for path in (*FILES, "LICENSE"):
        write(f"sdk/{path}", path)
    [wheel] = api.build(recipe(excluding("sdk/share/acme/internal")), formats="wheel")
    assert [name for name in contents(wheel) if "/share/" in name] == ["demo/share/acme/a.dat"]


def test_a_skip_starts_at_the_top_and_says_so():
    with pytest.raises(SdkpackError, match=r"Did you mean '\*\*/\*.key'"):
        packaged(rules(skip="*.key") + DATA)


@pytest.mark.parametrize(
    "text",
    [
        excluding("*test*", "debug/**", "share/{doc,man}/**", "libacme_python.so"),
        excluding("license.key") + "optional = true",
        rules(skip="share/examples") + DATA,
        DATA + rules(skip="**"),
    ],
)
def test_a_guard_against_files_that_this_release_lacks_is_legal(text):
    assert packaged(text) == sorted(FILES)


@pytest.mark.parametrize("glob", ["share/acme/internal/**", "share/acme/internal", "**/*.key"])
def test_a_skip_after_the_rule_that_takes_its_files_is_refused(glob):
    with pytest.raises(SdkpackError, match=r"comes too late, so 'share/\*\*' would package share/"):
        packaged(DATA + rules(skip=glob), (*FILES, "unpackaged.key"))


def test_a_narrower_rule_before_a_skip_is_an_exception_to_it():
    text = rules(data="share/acme/internal/deep/*", skip="share/acme/internal") + DATA
    assert packaged(text) == ["share/acme/a.dat", "share/b.dat"]


def test_a_rule_that_an_earlier_one_always_beats_is_reported(caplog):
    packaged(DATA + rules(license="share/acme/internal/licence.key"))
    assert "licence.key' has no effect: 'share/**' comes first" in caplog.text


def test_a_rule_that_names_a_folder_is_refused_even_if_optional():
    with pytest.raises(SdkpackError, match=r"names a folder.*Did you mean 'share/acme/\*\*'"):
        packaged(rules(data="share/acme") + "optional = true")


@pytest.mark.parametrize(
    "glob",
    [
        "{include,third_party/include}/**",
        "{include/**,third_party/include/**}",
        "{include,third_party/{include,inc}}/**",
        "{acme-1.0/include,acme-1.0/third_party/include}/**",
    ],
)
def test_each_alternative_strips_its_own_folders(glob):
    files = ("include/acme/acme.h", "third_party/include/z.h")
    assert packaged(rules(header=glob), files) == ["include/acme/acme.h", "include/z.h"]


def test_braces_nest():
    assert alternatives("lib{a,b{1,2}}.{so,dll}") == (
        *("liba.so", "liba.dll", "libb1.so", "libb1.dll", "libb2.so", "libb2.dll"),
    )


def test_a_settings_file_of_one_word_is_not_a_link():
    plugin = library("sdk/lib/plugins/libdemo_ocl.so")
    write("sdk/lib/plugins/demo.icd", "libdemo_ocl.so\n")
    [wheel] = api.build(recipe(rules(plugin="lib/plugins/*")), formats="wheel")
    assert contents(wheel)["demo/lib/demo.icd"] == b"libdemo_ocl.so\n"
    assert contents(wheel)["demo/lib/libdemo_ocl.so"] == plugin.read_bytes()
