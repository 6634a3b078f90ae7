"""Publishing to a folder."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import pytest

from generator import api
from tests.publishing.installers import (
    SOLVERS,
    conda_answer,
    conda_create,
    wheel_answer,
    wheel_install,
)
from tests.publishing.stand_ins import HOSTILE, plain_conda, plain_wheel, snapshot
from tests.support.commands import build, run, sdkpack
from tests.support.hosting import hosted
from tests.support.sdks import contents, demo_sdk, index_json, recipe, write

HOOKED = """
import itertools, os, signal, sys, time
renames = itertools.count(1)
def audit(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".part"):
        {}
sys.addaudithook(audit)
from generator.cli import main
main()
"""


def publisher(before_each_rename, *arguments):
    """The command line of a `publish` that runs a statement before each file gets its name."""
    return [sys.executable, "-c", HOOKED.format(before_each_rename), "-q", "publish", *arguments]


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def listed(site="site"):
    """The names on each kind of page. Every file that a page lists must be there, and whole."""
    claims = {"html": {}, "json": {}, "conda": {}}
    for page in Path(site).glob("simple/*/index.html"):
        for url, digest in re.findall(r'href="(.*?)#sha256=(\w+)"', page.read_text()):
            claims["html"][page.parent / unquote(url)] = digest
    for page in Path(site).glob("simple/*/index.json"):
        for file in json.loads(page.read_text())["files"]:
            claims["json"][page.parent / unquote(file["url"])] = file["hashes"]["sha256"]
            metadata = page.parent / f"{file['filename']}.metadata"
            assert sha256(metadata) == file["core-metadata"]["sha256"]
    for page in Path(site).glob("conda/*/repodata.json"):
        assert (page.parents[1] / "noarch/repodata.json").exists()
        for name, record in json.loads(page.read_text())["packages.conda"].items():
            claims["conda"][page.parent / name] = record["sha256"]
    for files in claims.values():
        assert files == {path: sha256(path) for path in files}
    return {kind: {path.name for path in files} for kind, files in claims.items()}


def advised(output, tool):
    """The arguments of the install command that `publish` printed."""
    [line] = re.findall(rf"^  {tool} install (.*)", output, re.MULTILINE)
    return shlex.split(line)


def test_the_layout_is_plain_and_readable_by_a_server(dist):
    wheel, conda = dist
    conda.chmod(0o600)
    sdkpack("publish", "dist", "--to", "site", umask=0o022)
    assert {path.relative_to("site").as_posix() for path in snapshot("site")} == {
        *(f"simple/{folder}index.{kind}" for folder in ("", "demo/") for kind in ("html", "json")),
        *(f"simple/demo/{wheel.name}{suffix}" for suffix in ("", ".metadata")),
        *(f"conda/{subdir}/repodata.json" for subdir in ("noarch", "linux-64")),
        f"conda/linux-64/{conda.name}",
    }
    assert {path.stat().st_mode & 0o777 for path in snapshot("site")} == {0o644}
    assert listed() == {"html": {wheel.name}, "json": {wheel.name}, "conda": {conda.name}}
    metadata = contents(wheel)["demo-1.2.0+sdk.dist-info/METADATA"]
    assert Path(f"site/simple/demo/{wheel.name}.metadata").read_bytes() == metadata
    records = json.loads(Path("site/conda/linux-64/repodata.json").read_text())["packages.conda"]
    assert records[conda.name].items() > index_json(conda).items()


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_printed_command_installs_our_wheel_and_never_a_namesake(dist, installer):
    for version in ("1.2.0", "99"):
        plain_wheel("strangers", "demo", version)
    api.publish("strangers", to="public")
    with hosted("site") as url, hosted("public") as public:
        output = sdkpack("publish", "dist", "--to", "site", "--served-at", url).stdout
        arguments = ["--index-url", f"{public}/simple/", *advised(output, "pip")]
        assert wheel_answer(wheel_install(installer, *arguments)) == "42"
        shutil.rmtree("site/simple")
        wheel_install(installer, *arguments, status=1)


def test_a_wheel_without_a_local_label_is_installed_from_our_index_alone():
    plain_wheel("dist", "thing", "1.0")
    output = sdkpack("publish", "dist", "--to", "a site's").stdout
    index = Path("a site's/simple").absolute().as_uri()
    assert advised(output, "pip") == ["--index-url", f"{index}/", "thing==1.0"]
    run(wheel_install("pip", *advised(output, "pip")), "-c", "import thing")


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_printed_command_installs_the_conda_package(dist, solver):
    with hosted("site") as url:
        output = sdkpack("publish", "dist", "--to", "site", "--served-at", url).stdout
        conda_create(solver, *advised(output, "conda"))
    assert conda_answer(Path("env").absolute()) == "42"


def test_publishing_twice_changes_nothing(dist):
    sdkpack("publish", "dist", "--to", "site")
    before = snapshot("site")
    [report] = json.loads(sdkpack("publish", "dist", "--to", "site", "--json").stdout)
    assert (report["sent"], len(report["skipped"])) == ([], 2)
    assert snapshot("site") == before


def test_other_bytes_under_a_published_name_stop_everything(dist):
    api.publish(dist[0], to="site")
    before = snapshot("site")
    message = sdkpack("publish", "other", "--to", "second", "--to", "site", status=1).stderr
    assert f"other/{dist[0].name}" in message and "Raise `build`" in message
    assert snapshot("site") == before and not Path("second").exists()


def test_a_dry_run_shows_the_plan_and_writes_nothing(dist):
    wheel, conda = dist
    sdkpack("publish", "dist", "--to", "site", "--dry-run")
    assert not Path("site").exists()
    api.publish(wheel, to="site")
    before = snapshot("site")
    output = sdkpack("publish", "dist", "--to", "site", "--dry-run").stdout
    assert f"would send {conda.name}" in output and f"has it     {wheel.name}" in output
    assert snapshot("site") == before


def test_publishers_at_once_lose_nothing(dist):
    wheels = [plain_wheel(f"lot{n % 4}", "demo", f"2.{n}") for n in range(80)]
    # Slowed, so that they are sure to overlap.
    commands = [publisher("time.sleep(0.02)", "dist", f"lot{n}", "--to=site") for n in range(4)]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    names = {wheel.name for wheel in (*wheels, dist[0])}
    assert listed() == {"html": names, "json": names, "conda": {dist[1].name}}


def test_a_publisher_killed_at_any_step_leaves_a_true_index_that_the_next_run_completes(dist):
    old = plain_wheel("old", "demo", "1.0")
    api.publish([old, "dist"], to="whole")
    for step in range(1, 20):
        site = Path(f"site{step}")
        api.publish(old, to=site)
        kill = f"if next(renames) == {step}: os.kill(os.getpid(), signal.SIGKILL)"
        done = run(*publisher(kill, "dist", "--to", site), status=None)
        pages = listed(site)
        assert old.name in pages["html"] & pages["json"]
        api.publish("dist", to=site)
        assert run("diff", "-r", "whole", site).stdout == ""
        if done.returncode != -9:
            break
    assert (step, done.returncode) == (8, 0)


def test_packages_already_listed_are_not_read_again(dist):
    api.publish("dist", to="site")
    for path in (*Path("site").rglob("*.whl"), *Path("site").rglob("*.conda")):
        path.write_bytes(b"unreadable as a package")
    newer = plain_wheel("newer", "demo", "2.0")
    [publication] = api.publish(["dist", newer], to="site")
    assert publication.sent == (newer,)
    assert sha256(dist[0]) in Path("site/simple/demo/index.html").read_text()


def test_a_file_removed_by_hand_is_unlisted_and_its_name_is_free(dist):
    old = plain_wheel("old", "demo", "1.0")
    api.publish([old, "dist"], to="site")
    for path in (old, *dist):
        next(Path("site").rglob(path.name)).unlink()
    api.publish("other", to="site")
    assert listed()["html"] == {dist[0].name}


@pytest.mark.parametrize("page", ["simple/demo/index.json", "conda/linux-64/repodata.json"])
@pytest.mark.parametrize("damage", ["{", "[]", '{"files": [1], "packages": 3}', "\udcff"])
def test_a_damaged_listing_is_refused_and_can_be_rebuilt(dist, page, damage):
    api.publish("dist", to="site")
    path = Path("site", page)
    whole = path.read_bytes()
    path.write_bytes(os.fsencode(damage))
    with pytest.raises(api.SdkpackError, match=f"{page} is damaged"):
        api.publish("dist", to="site")
    path.unlink()
    api.publish("dist", to="site")
    assert path.read_bytes() == whole


@pytest.mark.parametrize(
    "name", ["simple/index.html", "simple/demo/index.html", "conda/linux-64/repodata.json.zst"]
)
def test_another_tools_index_is_left_alone(dist, name):
    write(f"site/{name}", "someone else's")
    before = snapshot("site")
    with pytest.raises(api.SdkpackError, match=f"{name} was written by another tool"):
        api.publish("dist", to="site")
    assert snapshot("site") == before


def test_text_stays_text_on_the_pages_and_a_yank_is_kept():
    api.publish(plain_wheel("dist", "demo", "1.0", f"Requires-Python: {HOSTILE}"), to="site")
    listing = Path("site/simple/demo/index.json")
    document = json.loads(listing.read_bytes())
    document["files"][0]["yanked"] = HOSTILE
    listing.write_text(json.dumps(document))
    api.publish(plain_wheel("dist", "demo", "2.0"), to="site")
    page = listing.with_suffix(".html").read_text(encoding="utf-8")
    assert "<script>" not in page
    stated = re.findall(r'data-(?:requires-python|yanked)="(.*?)"', page)
    assert [*map(unescape, stated)] == [HOSTILE, HOSTILE]


def test_an_empty_repodata_is_an_empty_channel():
    demo_sdk()
    write("fresh/conda/linux-64/repodata.json", "")
    [package] = build(recipe(), "--format", "conda")
    sdkpack("publish", package, "--to", "fresh")
    assert package.name in Path("fresh/conda/linux-64/repodata.json").read_text()


def publish_under_umask(umask, *packages):
    before = os.umask(umask)
    try:
        api.publish(packages, to="site")
    finally:
        os.umask(before)


def more_packages():
    """A new version, a new project and a new subdir."""
    wheels = [plain_wheel("more", "demo", "2.0"), plain_wheel("more", "thing", "1.0")]
    return [*wheels, plain_conda("more", "thing", "1.0", "osx-64")]


def modes(paths):
    return {path.stat().st_mode & 0o7777 for path in paths}


@pytest.mark.parametrize(
    ("root", "umask", "files", "lock"),
    [
        (0o755, 0o077, 0o644, 0o644),
        (0o2775, 0o077, 0o664, 0o664),
        (0o711, 0o077, 0o644, 0o600),
        (0o750, 0o000, 0o640, 0o640),
        (0o700, 0o022, 0o600, 0o600),
    ],
)
def test_permissions_come_from_the_folder_and_not_from_the_umask(root, umask, files, lock):
    Path("site").mkdir()
    Path("site").chmod(root)
    publish_under_umask(umask, plain_wheel("dist", "demo", "1.0"))
    publish_under_umask(umask, *more_packages())
    assert modes(Path("site").glob("**/")) == {root}
    assert modes(snapshot("site")) == {files}
    assert modes([Path("site/.lock")]) == {lock}


def test_an_index_whose_files_were_closed_by_hand_stays_closed():
    publish_under_umask(0o022, plain_wheel("dist", "demo", "1.0"))
    for path in snapshot("site"):
        path.chmod(0o640)
    publish_under_umask(0o022, *more_packages())
    assert modes(snapshot("site")) == {0o640}


def test_new_files_join_the_group_that_reads_the_index():
    groups = [12345] if os.geteuid() == 0 else list(set(os.getgroups()) - {os.getegid()})
    if not groups:
        pytest.skip("this user has only one group")
    Path("site").mkdir(0o750)
    os.chown("site", -1, groups[0])
    publish_under_umask(0o077, *more_packages())
    assert {path.stat().st_gid for path in Path("site").rglob("*")} == {groups[0]}


def tagged(folder, platform, version="1.0"):
    return plain_wheel(folder, "thing", version, tag=f"py3-none-{platform}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("manylinux_2_34_x86_64", "manylinux_2_17_x86_64"),
        ("manylinux1_x86_64", "manylinux_2_17_x86_64.manylinux2014_x86_64"),
        ("linux_aarch64", "manylinux_2_17_aarch64"),
        ("macosx_11_0_arm64", "macosx_14_0_arm64"),
        ("macosx_10_9_universal2", "macosx_11_0_x86_64"),
        ("android_24_armeabi_v7a", "android_16_armeabi_v7a"),
        ("ios_12_0_arm64_iphoneos", "ios_13_0_arm64_iphoneos"),
        ("any", "win_amd64"),
    ],
)
def test_a_build_is_not_published_again_under_another_tag(old, new):
    first, second = tagged("old", old), tagged("new", new)
    with pytest.raises(api.SdkpackError, match="one machine could install either"):
        api.publish([first, second], to="site")
    api.publish(first, to="site")
    before = snapshot("site")
    with pytest.raises(api.SdkpackError, match=f"published as {first.name}"):
        api.publish(second, to="site")
    assert snapshot("site") == before


def test_other_machines_versions_and_builds_are_published_side_by_side():
    platforms = (
        "manylinux_2_17_x86_64 manylinux_2_17_aarch64 musllinux_1_2_x86_64 macosx_11_0_arm64 "
        "macosx_11_0_x86_64 android_21_x86 android_21_x86_64 ios_13_0_arm64_iphoneos "
        "ios_13_0_arm64_iphonesimulator win32 win_amd64"
    )
    wheels = [tagged("dist", platform) for platform in platforms.split()]
    wheels.append(tagged("dist", "linux_x86_64", version="1.1"))
    wheels.append(
        tagged("dist", "linux_x86_64").rename("dist/thing-1.0-1-py3-none-linux_x86_64.whl")
    )
    for wheel in wheels:
        assert api.publish(wheel, to="site")[0].sent == (wheel,)


def test_the_install_line_has_no_secret_of_the_served_address():
    address = "https://me:Pa55word@sdks.example/t/T0ken/sdks;jsessionid=Se55ion?key=Qu3ry"
    [done] = api.publish(plain_wheel("dist", "thing", "1.0"), to="site", served_at=address)
    assert done.commands == (
        "pip install --index-url https://sdks.example/sdks/simple/ thing==1.0",
        "uv pip install --refresh --index-url https://sdks.example/sdks/simple/ thing==1.0",
    )
