"""conda-forge, through py-rattler."""

import asyncio
import os
from pathlib import Path
from typing import Any

import rattler
import yaml
from rattler import package_streaming

from gpuwheel.errors import FetchError
from gpuwheel.sdk.lock import Package
from gpuwheel.sdk.network import Network, without_credentials
from gpuwheel.sdk.recipe import Wants

_CHANNEL = "conda-forge"

# Solve for the oldest host that we support, never for this one, so a lock works on all.
_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def resolve(wants: Wants, network: Network, cache: Path) -> list[Package]:
    try:
        records = asyncio.run(_solve(wants, network, cache))
    except Exception as error:  # rattler's exceptions share no base class
        raise FetchError(
            f"conda-forge cannot provide {', '.join(wants.conda + wants.conda_alone)}:\n"
            f"  {without_credentials(str(error)).strip()}"
        ) from error
    return [
        Package(
            ecosystem="conda",
            name=record.name.normalized,
            version=str(record.version),
            build=str(record.build),
            file=f"{record.subdir}/{record.file_name}",
            size=record.size or 0,
            sha256=(record.sha256 or b"").hex(),
        )
        for record in records
        if record.name.normalized not in wants.without
    ]


async def _solve(wants: Wants, network: Network, cache: Path) -> list[rattler.RepoDataRecord]:
    host = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _HOST.items()
    ]
    channels = [rattler.Channel(_channel_address(network))]
    gateway = rattler.Gateway(cache_dir=cache / "conda", client=_client())
    records = await rattler.solve(
        channels,
        wants.conda,
        gateway=gateway,
        platforms=["linux-64", "noarch"],
        virtual_packages=host,
    )
    for spec in wants.conda_alone:
        (found,) = await gateway.query(channels, ["linux-64"], [spec], recursive=False)
        records.append(max(found, key=lambda record: (record.version, record.build_number)))
    return records


def download(package: Package, destination: Path, network: Network) -> None:
    address = f"{_channel_address(network)}/{package.file}"
    with destination.open("wb") as output:
        asyncio.run(package_streaming.download_to_writer(_client(), address, output))


def _client() -> rattler.Client:
    # pixi's settings are rattler's own: mirrors, proxies, certificates and credentials.
    return rattler.Client.from_config(rattler.Config.load_from_default_locations("pixi"))


def _channel_address(network: Network) -> str:
    if "conda" in network.mirrors:
        return network.mirrors["conda"].rstrip("/")
    settings = _condarc()
    if mirrored := settings.get("mirrored_channels", {}).get(_CHANNEL):
        return str(mirrored[0]).rstrip("/")
    parent = (
        settings.get("custom_channels", {}).get(_CHANNEL)
        or os.environ.get("CONDA_CHANNEL_ALIAS")
        or os.environ.get("MAMBA_CHANNEL_ALIAS")
        or settings.get("channel_alias")
    )
    if parent:
        return f"{parent.rstrip('/')}/{_CHANNEL}"
    return rattler.Channel(_CHANNEL).base_url.rstrip("/")


def _condarc() -> dict[str, Any]:
    """conda's and mamba's settings files, the later winning."""
    home = Path.home()
    paths = [Path("/etc/conda/.condarc"), Path("/etc/conda/condarc")]
    paths += [home / name for name in (".config/conda/.condarc", ".conda/.condarc", ".condarc")]
    paths += [home / ".mambarc"]
    paths += [Path(os.environ[name]) for name in ("CONDARC", "MAMBARC") if name in os.environ]
    kinds = {"mirrored_channels": dict, "custom_channels": dict, "channel_alias": str}
    settings: dict[str, Any] = {}
    for path in filter(Path.is_file, paths):
        try:
            found = yaml.safe_load(path.read_bytes()) or {}
            settings.update({key: value for key, value in found.items() if value})
        except (yaml.YAMLError, AttributeError) as error:
            raise FetchError(f"{path} is not a valid conda settings file: {error}") from error
        for key, kind in kinds.items():
            if not isinstance(settings.get(key, kind()), kind):
                form = "a mapping, with a plain space after each colon" if kind is dict else "text"
                raise FetchError(f"`{key}` in {path} must be {form}.")
    return settings
