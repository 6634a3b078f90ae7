"""Channel names lead where conda itself says that they do."""

import json
import os
from pathlib import Path

import pytest

from generator import api
from generator.base.checksums import file_sha256
from generator.sources import channels
from generator.verify.conda_tools import conda_build_program
from tests.support.commands import run
from tests.support.hosting import hosted
from tests.support.sdks import recipe, rules, write
from tests.support.tools import channel_of
from tests.support.web import reply, serving

# Reads cases from stdin, and prints the addresses of their names. It makes no request.
ASK_CONDA = """
import json, os, sys
from conda.base.context import reset_context
from conda.models.channel import Channel

answers = {}
for case, (environment, names) in json.load(sys.stdin).items():
    os.environ.clear()
    os.environ.update(environment)
    reset_context()
    answers[case] = {
        name: [url[:-len("noarch")] for url in Channel(name).urls(True, ["noarch"])]
        for name in names
    }
json.dump(answers, sys.stdout)
"""

PLACES = [
    "root/.condarc",
    "root/condarc",
    "root/condarc.d/a.yaml",
    "root/condarc.d/b.yml",
    "xdg/conda/.condarc",
    "xdg/conda/condarc",
    "xdg/conda/condarc.d/a.yml",
    "home/.config/conda/.condarc",
    "home/.config/conda/condarc",
    "home/.config/conda/condarc.d/a.yml",
    "home/.conda/.condarc",
    "home/.conda/condarc",
    "home/.conda/condarc.d/a.yml",
    "home/.condarc",
    "prefix/.condarc",
    "prefix/condarc",
    "prefix/condarc.d/a.yml",
    "chosen.yml",
]
LOW, HIGH = "root/.condarc", "home/.condarc"


def overlapping(number):
    """Each place names its own channel and the next one's, so every step of the order shows."""
    server = f"https://place{number}.test"
    return f"custom_channels:\n  c{number}: {server}\n  c{number + 1}: {server}\n"


# The files (by path) and variables (in capitals) of each case, and the names to look up.
CASES = {
    "no settings": ({}, ["conda-forge", "team/label/dev", "conda-forge/linux-64"]),
    "search path": (
        {place: overlapping(number) for number, place in enumerate(PLACES)}
        | {"home/.conda/condarc.d/z.txt": "channel_alias: https://ignored.test"},
        [f"c{number}" for number in range(len(PLACES) + 2)],
    ),
    "a later alias leaves a custom channel alone": (
        {LOW: "custom_channels: {team: https://a.test}", HIGH: "channel_alias: https://b.test/c/"},
        ["team", "teammate", "other/label/dev"],
    ),
    "labels and paths": (
        {
            HIGH: "custom_channels:\n  team: https://a.test/x/\n  team/label/rc: https://b.test\n"
            "  deep/er: file:///srv/conda\n"
        },
        ["team/label/dev", "team/label/rc", "team/label/rc/osx-64", "deep", "deep/er/still"],
    ),
    "credentials and variables": (
        {
            HIGH: "channel_alias: https://me:${PASSWORD}@a.test:8443/t/to-ken/conda\n"
            "custom_channels:\n  team: https://b.test/t/$PASSWORD\n",
            "PASSWORD": "pw",
        },
        ["team", "other", "https://b.test/team", "https://c.test/t/abc/team"],
    ),
    "variables win": (
        {
            HIGH: "channel_alias: https://a.test\ndefault_channels: [https://a.test/one]",
            "CONDA_CHANNEL_ALIAS": "https://b.test",
            "CONDA_DEFAULT_CHANNELS": "https://c.test/two, three",
        },
        ["team", "defaults", "two"],
    ),
    "final": (
        {
            LOW: "channel_alias: https://a.test  #!final\n"
            "custom_channels:\n  one: https://a.test/1 #!final\n  two: https://a.test/2\n"
            "default_channels: #!final\n  - https://a.test/main\n",
            HIGH: "channel_alias: https://b.test\ndefault_channels: [https://b.test/main]\n"
            "custom_channels: {one: https://b.test/1, two: https://b.test/2}\n",
            "CONDA_CHANNEL_ALIAS": "https://c.test",
        },
        ["team", "one", "two", "defaults"],
    ),
    "a final mapping": (
        {
            LOW: "custom_channels: #!final\n  one: https://a.test\n",
            HIGH: "custom_channels: {one: https://b.test, two: https://b.test}",
        },
        ["one", "two"],
    ),
    "multichannels": (
        {
            LOW: "custom_multichannels:\n  all:\n    - https://a.test/last #!bottom\n"
            "    - https://a.test/x/low\n    - https://a.test/first #!top\n    - both\n",
            HIGH: "custom_multichannels:\n  all:\n    - both\n    - https://b.test/t/abc/high\n"
            "  defaults: [https://b.test/pkgs/main]\ndefault_channels: [https://c.test/no]\n",
        },
        ["all", "all/linux-64", "x/low", "high/label/dev", "defaults", "pkgs/main"],
    ),
    "moved channels": (
        {
            HIGH: "channel_alias: https://new.test\nmigrated_channel_aliases: [https://old.test]\n"
            "custom_channels: {team: https://b.test}\n"
            "migrated_custom_channels: {team: https://a.test/c}\n"
        },
        ["https://old.test/one", "https://a.test/c/team/label/dev", "https://a.test/c/other"],
    ),
    "local builds": ({"root/conda-bld/x": "", "home/conda-bld/x": ""}, ["local"]),
    "empty settings and anchors": (
        {
            LOW: "# Nothing.\n",
            HIGH: "default_channels:\nx: &x {team: https://a.test}\ncustom_channels:\n  <<: *x\n",
        },
        ["team", "other"],
    ),
}


def arranged(folder, settings):
    """Write the files, and return the environment that leads conda to them."""
    environment = {
        "HOME": f"{folder}/home",
        "CONDA_ROOT": f"{folder}/root",
        "CONDA_ROOT_PREFIX": f"{folder}/root",
        "XDG_CONFIG_HOME": f"{folder}/xdg",
        "CONDA_PREFIX": f"{folder}/prefix",
        "CONDARC": f"{folder}/chosen.yml",
    }
    for name, text in settings.items():
        if name.isupper():
            environment[name] = text
        else:
            write(Path(folder, name), text)
    return environment


@pytest.fixture
def configure(monkeypatch, tmp_path):
    def apply(settings, environment=None):
        for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA"))]:
            monkeypatch.delenv(name)
        for name, value in (environment or arranged(tmp_path, settings)).items():
            monkeypatch.setenv(name, value)

    return apply


def addresses(name):
    return [channel.base_url for channel in channels.resolve([name])]


def test_names_resolve_as_in_conda(configure, tmp_path):
    python = conda_build_program().with_name("python")
    questions = {
        case: (arranged(tmp_path / str(number), settings), names)
        for number, (case, (settings, names)) in enumerate(CASES.items())
    }
    answers = json.loads(run(python, "-c", ASK_CONDA, input=json.dumps(questions)).stdout)
    assert answers["final"]["team"] == ["https://a.test/team/"]
    for case, (environment, names) in questions.items():
        configure({}, environment)
        assert {name: addresses(name) for name in names} == answers[case], case


def test_the_settings_of_condas_installation_are_found_from_its_program(configure, tmp_path):
    write("miniforge/.condarc", "channel_alias: https://a.test")
    configure({}, {"HOME": str(tmp_path), "CONDA_EXE": str(tmp_path / "miniforge/bin/conda")})
    assert addresses("team") == ["https://a.test/team/"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("custom_channels:\n  team: https://a.test/t/SECRET: [", "team", ", line 2: .* not valid"),
        ("custom_channels: {team: $UNSET_URL}", "team", "custom_channels.team must be a URL"),
        ("channel_alias: a.test/t/SECRET", "team", "channel_alias must be a URL"),
        ("custom_channels: [https://a.test/t/SECRET]", "team", "must be a mapping"),
        ("custom_multichannels: {team: [$UNSET_URL]}", "team", "variable that is not set"),
        ("", "defaults", "default_channels"),
        ("", "pkgs/main", "default_channels"),
    ],
)
def test_a_name_that_cannot_be_placed_never_goes_to_the_public_host(configure, text, name, message):
    configure({HIGH: text})
    with pytest.raises(api.SdkpackError, match=message) as refused:
        addresses(name)
    assert "SECRET" not in str(refused.value)


def test_a_private_name_stays_private_inside_a_multichannel(configure):
    configure({HIGH: "custom_channels: {p: https://a.test}\ncustom_multichannels: {all: [p]}"})
    assert addresses("all") == ["https://a.test/p/"]


def test_the_public_address_of_a_name_ignores_the_settings(configure):
    configure({})
    [public] = addresses("conda-forge")
    configure({HIGH: "channel_alias: https://mirror.test"})
    assert channels.public_channel("conda-forge") + "/" == public != addresses("conda-forge")[0]


def test_a_source_is_downloaded_from_a_multichannel(archive, configure):
    [package] = api.build(recipe(), formats="conda")
    channel_of([], "served/empty")
    channel_of([package], "served/team/label/dev")
    again = recipe(rules(header="include/**"), name="again", source='conda = "all::demo=1.2.0"')
    with hosted("served") as url:
        members = f"[{url}/empty, {url}/team/label/dev]"
        configure({"home/.conda/condarc.d/work.yml": f"custom_multichannels: {{all: {members}}}"})
        assert list(api.lock(again)) == ["conda:all::demo=1.2.0 (linux-64)"]


def test_the_first_channel_of_a_multichannel_wins_over_a_later_build(archive, configure):
    [ours] = api.build(recipe(), formats="conda")
    [theirs] = api.build(recipe(package="build = 9"), formats="conda")
    channel_of([ours], "served/team")
    channel_of([theirs], "served/public")
    again = recipe(rules(header="include/**"), name="again", source='conda = "all::demo=1.2.0"')
    with hosted("served") as url:
        configure({HIGH: f"custom_multichannels: {{all: [{url}/team, {url}/public]}}"})
        assert list(api.lock(again).values()) == [file_sha256(ours)]


def test_a_channels_password_does_not_follow_a_redirect_to_another_port(empty_cache, configure):
    configure({})
    with (
        serving(reply(status=404)) as (other, there),
        serving(reply(status=302, Location=f"{other}/x")) as (url, here),
        pytest.raises(api.SdkpackError),
    ):
        api.lock(recipe(source=f'conda = "{url.replace("//", "//me:pw@")}/team::demo=1"'))
    assert all(request.headers["Authorization"] for request in here)
    assert {request.headers["Authorization"] for request in there} == {None}
