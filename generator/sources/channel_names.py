"""Turns a conda channel's name into its addresses, as conda would with the user's settings."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from generator.base.address import Address, http_url
from generator.base.errors import SdkpackError
from generator.base.secrets import public_url
from generator.model.platforms import PLATFORMS
from generator.sources.condarc import CondaSettings, Setting

_FOLDER = re.compile(r"\.[/\\]|\.\.|\.$|~|/|\\\\|[a-zA-Z]:[/\\]")
# conda has these built in, on a server other than that of ordinary public channels.
_ANACONDA_CHANNELS = ("defaults", "pkgs/main", "pkgs/r", "pkgs/msys2", "pkgs/pro")


def is_name(channel: str) -> bool:
    """Whether a channel is given by name, rather than as an address or a folder."""
    return "://" not in channel and not _FOLDER.match(channel)


@dataclass(frozen=True)
class _Server:
    """A place that serves channels. conda puts the token between it and a channel's name."""

    url: str  # With any password, and without the token.
    token: str = ""  # As /t/TOKEN.

    @classmethod
    def at(cls, url: str) -> "_Server":
        address = Address.of((http_url(url) or url).rstrip("/"))
        path = address.path.replace(address.token, "", 1)
        return cls(str(replace(address, path=path)), address.token)

    def channel(self, name: str) -> str:
        """The address of the channel `name` on this server."""
        return f"{self.url}{self.token}/{name}".rstrip("/")

    def name_of(self, url: str) -> str | None:
        """The name of the channel at `url`, or None if it is not on this server."""
        prefix = f"{Address.of(self.url).without_password}/"
        bare = str(Address.of(_Server.at(url).url).without_password)
        return bare.removeprefix(prefix) if bare.startswith(prefix) else None


class ChannelNames:
    """`public_server` is where a name leads if no setting says otherwise."""

    def __init__(self, public_server: str) -> None:
        self._settings = CondaSettings()
        alias = self._settings.get("channel_alias")
        self._alias = _server_in(alias) if alias.text() else _Server.at(public_server)
        self._custom = self._settings.get("custom_channels").table()
        self._groups = self._settings.get("custom_multichannels").table()
        if default_channels := self._settings.get("default_channels", is_list=True):
            self._groups.setdefault("defaults", default_channels)

    def addresses(self, channel: str) -> list[str]:
        """The channel's addresses, best first. Only a multichannel has several."""
        if "://" in channel:
            return [self._completed(http_url(channel) or channel)]
        if not is_name(channel):
            return [channel]
        name = _without_subdir(channel.strip("/"))
        if name == "local":
            return self._build_folders()
        if name in self._groups:
            return [self._member(name, member) for member in self._groups[name].items()]
        return [self._named(name)]

    def _named(self, name: str) -> str:
        """`team/label/dev` is on the server of `team/label/dev`, `team/label` or `team`."""
        listed = self._listed_servers()
        owner = name
        while owner:
            if owner in self._custom:
                return _server_in(self._custom[owner]).channel(name)
            if owner in listed:
                return listed[owner].channel(name)
            if owner in _ANACONDA_CHANNELS:
                raise SdkpackError(
                    f"{name}: sdkpack does not know where Anaconda's own channels are. Give the "
                    "channel's URL, or list the URLs under default_channels in your .condarc."
                )
            owner = owner.rpartition("/")[0]
        return self._alias.channel(name)

    def _member(self, group: str, member: str) -> str:
        """The address of one channel of a multichannel."""
        if "://" in member:
            server, name = self._split(member)
            return server.channel(name)
        if "$" in member:
            raise self._groups[group].error("uses an environment variable that is not set")
        # conda looks for a member only under channel_alias, even if its name is a private one.
        return self._named(member.strip("/")) if is_name(member) else member

    def _listed_servers(self) -> dict[str, _Server]:
        """A channel that a multichannel lists by address can also be named by its path."""
        servers = {}
        for group in self._groups.values():
            for member in group.items():
                if "://" in member:
                    server, name = self._split(member)
                    servers[name] = server
        return servers

    def _split(self, url: str) -> tuple[_Server, str]:
        """A channel's server and its name. The name is the path, or what follows channel_alias."""
        whole = _Server.at(url)
        name = self._alias.name_of(url)
        if name is None:
            name = whole.url.partition("://")[2].partition("/")[2]
        return replace(whole, url=whole.url.removesuffix(f"/{name}")), name

    def _completed(self, url: str) -> str:
        """An address, after any move that the settings record, with the credentials they give."""
        for name, old_server in self._settings.get("migrated_custom_channels").table().items():
            found = _server_in(old_server).name_of(url)
            if found and f"{found}/".startswith(f"{name}/"):
                return self._named(found)
        for old_alias in self._settings.get("migrated_channel_aliases", is_list=True).items():
            if found := _Server.at(old_alias).name_of(url):
                return self._alias.channel(found)
        if url != public_url(url):
            return url  # It has credentials of its own.
        for name, setting in self._custom.items():
            found = _Server.at(setting.text()).name_of(url)
            if found and f"{found}/".startswith(f"{name}/"):
                return _server_in(setting).channel(found)
        found = self._alias.name_of(url)
        return self._alias.channel(found) if found else url

    def _build_folders(self) -> list[str]:
        """The channel `local` is the folders that conda-build writes to."""
        conda_build = self._settings.get("conda_build").table()
        conda_build |= self._settings.get("conda-build").table()
        places = [self._settings.get("croot").text(), self._settings.get("bld_path").text()]
        if "root-dir" in conda_build:
            places.append(conda_build["root-dir"].text())
        if self._settings.root:
            places.append(f"{self._settings.root}/conda-bld")
        places.append("~/conda-bld")
        folders = [Path(os.path.expanduser(place)) for place in places if place]  # noqa: PTH111
        urls = [folder.absolute().as_uri() for folder in folders if folder.is_dir()]
        return list(dict.fromkeys(urls))


def _server_in(setting: Setting) -> _Server:
    """conda would fall back on the public server for a value that is no address."""
    if "://" not in setting.text():
        raise setting.error("must be a URL, with each environment variable in it set")
    return _Server.at(setting.text())


def _without_subdir(name: str) -> str:
    """conda lets a name end in a platform, as in conda-forge/linux-64."""
    channel, _, last = name.rpartition("/")
    return channel if channel and (last in PLATFORMS or last == "noarch") else name
