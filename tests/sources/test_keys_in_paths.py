"""A customer's key may be any folder of an address, and no route puts it into a package."""

from pathlib import Path

import pytest

from generator import api
from generator.base.address import Address
from generator.model.addresses import packaged_location
from generator.model.plan import Source
from tests.rendering.comparing import BUILDERS
from tests.support.commands import run, without_sdkpack
from tests.support.sdks import contents, demo_sdk, recipe, tarball
from tests.support.web import reply, serving

LONG_KEY, SHORT_KEY = "Zq81mKx04TbW7rLp", "hunter2"


def holders(key, packages):
    files = (item for package in packages for item in contents(package).items())
    return [name for name, data in files if key in str(data)]


@pytest.mark.parametrize(
    ("kind", "location", "packaged"),
    [
        ("url", "https://a.test:8443/dl/SECRET/sdk%201.tgz?x=1", "sdk 1.tgz from a.test"),
        ("url", "https://a.test/dl/SECRET", "a file from a.test"),
        ("url", "https://a.test/dl/SEC.RET-of-a-jwt", "a file from a.test"),
        ("conda", "https://a.test/SECRET/team::sdk=1", "conda:sdk=1 (noarch) from a.test"),
        ("conda", "team::sdk=1", "conda:team::sdk=1 (noarch)"),
    ],
)
def test_a_package_names_only_the_file_and_the_host(kind, location, packaged):
    assert packaged_location(Source("sdk", kind, location, tag="noarch")) == packaged


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (f"/dl/{LONG_KEY}/sdk.tgz", "/dl/KEY/sdk.tgz"),
        ("/dl/123e4567-e89b-12d3-a456-426614174000", "/dl/KEY"),
        (f"/x86-64_gcc8.2_avx_mkl_cuda11.6/manylinux2014/sdk-{LONG_KEY}.tgz", ""),
    ],
)
def test_which_folders_look_like_keys(path, shown):
    assert Address.of(f"https://a.test{path}").without_keys.path == (shown or path)


def test_build_writes_no_folder_of_an_address_and_the_lock_keeps_its_key(archive, sha256):
    with serving(reply(archive)) as (url, _):
        address = f"{url}/dl/{SHORT_KEY}/sdk.tgz"
        packages = api.build(recipe(source=f'url = "{address}"'))
    assert not holders(SHORT_KEY, packages)
    assert len(holders("sdk.tgz from 127.0.0.1", packages)) == 5  # Three records and two SBOMs.
    assert f'"{address}" = "{sha256}"' in Path("demo/recipe.lock").read_text()


@pytest.mark.parametrize("plain", [True, False])
def test_rendered_files_leave_out_what_looks_like_a_key_unless_it_is_public(archive, plain):
    def rendered(more=""):
        folder = recipe(source=f'url = "{url}/dl/{LONG_KEY}/sdk.tgz"\n{more}')
        [cell] = api.render(folder, plain=plain)
        return str([file.read_bytes() for file in cell.path.rglob("*") if file.is_file()])

    with serving(reply(archive)) as (url, _):
        secret, public = rendered(), rendered("public_url = true")
    assert LONG_KEY not in secret and "include_recipe: false" in secret
    assert LONG_KEY in public and "include_recipe: false" not in public


@pytest.mark.large
@pytest.mark.parametrize(
    ("key", "recipe_format", "plain"),
    [(SHORT_KEY, "v0", True), (SHORT_KEY, "v0", False), (LONG_KEY, "v1", True)],
)
def test_no_builder_or_wheel_script_packages_the_key(key, recipe_format, plain):
    with serving(reply(tarball("sdk.tgz", demo_sdk()).read_bytes())) as (url, _):
        address = f"{url}/dl/{key}/sdk.tgz"
        api.lock(recipe(source=f'url = "{address}"'))
        [cell] = api.render("demo", plain=plain, recipe_format=recipe_format)
        env = without_sdkpack() | {"SDKPACK_URL_SDK": address}
        if (cell.path / "fetch.sh").exists():
            run(cell.path / "fetch.sh", env=env)
        run(cell.path / "wheel/build_wheel.sh", "out", env=env)
        [conda], _ = BUILDERS[recipe_format](cell.path / "conda", "out")
    [wheel] = Path("out").glob("*.whl")
    assert not holders(key, [wheel, conda])
