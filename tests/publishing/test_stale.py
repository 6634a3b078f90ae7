"""What is left in an output folder from earlier builds."""

from pathlib import Path

import pytest

from generator import api
from tests.support.compilers import library
from tests.support.sdks import recipe, rules


def built(part, build=0):
    if not Path("sdk").exists():
        library("sdk/lib/libdemo.so")
        library("sdk/lib/libmore.so")
    parts = f'[parts.{part}]\nmatch = ["lib/libmore.so"]' if part else ""
    return set(api.build(recipe(rules(library="lib/*") + parts, package=f"build = {build}")))


def sent():
    return set(api.publish("dist", to="site", allow_moves=True)[0].sent)


@pytest.mark.parametrize("build", [0, 1])
@pytest.mark.parametrize("part", ["", "renamed"])
def test_a_removed_or_renamed_part_is_not_published(part, build, caplog):
    built("more")
    assert built(part, build) == sent()
    assert "Leaving out dist/demo_more-" in caplog.text


def test_the_part_of_a_refused_build_is_not_published_beside_the_rebuild():
    built("")
    sent()
    built("more")
    with pytest.raises(api.SdkpackError, match="Raise `build`"):
        sent()
    assert built("more", 1) == sent()


def test_a_removed_part_is_left_out_even_if_it_no_longer_fits_the_main_package():
    core = library("sdk/lib/libdemo.so", "int f(void) { return 1; }")
    library("sdk/lib/libmore.so", "int f(void); int g(void) { return f(); }", core)
    built("more")
    Path("sdk/lib/libmore.so").unlink()
    library("sdk/lib/libdemo.so")
    latest = built("")
    assert not all(report.ok for report in api.verify("dist", static=True))
    assert sent() == latest


def test_a_build_that_had_a_removed_part_gives_way_even_if_it_was_built_again():
    built("more")
    built("")
    assert built("", 1) == sent()


def with_variants(*names, chosen="*", **options):
    if not Path("sdk").exists():
        library("sdk/lib/libdemo.so")
    text = rules(library="lib/*") + "[parts.dev]\n" + "".join(f"[variants.{n}]\n" for n in names)
    return set(api.build(recipe(text, **options), variants=chosen))


@pytest.mark.parametrize("build", [0, 1])
@pytest.mark.parametrize("earlier", [(), ("old",), ("cpu", "gpu", "old")])
def test_a_removed_or_renamed_variant_is_not_published(earlier, build, caplog):
    with_variants(*earlier)
    latest = with_variants("cpu", "gpu", package=f"build = {build}")
    published = sent()
    assert latest <= published and all("cpu" in p.name or "gpu" in p.name for p in published)
    assert "demo no longer has the variant" in caplog.text
    assert list(Path("dist").glob("*.whl.dropped"))


def test_variants_built_apart_and_other_versions_and_recipes_stay():
    kept = with_variants(version="1.2.0.1")
    kept |= with_variants("old", name="other")
    kept |= with_variants("tpu", folder="beside")
    for name in ("cpu", "gpu"):
        kept |= with_variants("cpu", "gpu", chosen=name)
    assert sent() == kept
