"""conda-forge, through py-rattler."""

import asyncio
from pathlib import Path

import rattler
from rattler import package_streaming

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Wants
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.platforms import HOST
from gpuwheel.fetch.certificates import UNREACHABLE_HINT
from gpuwheel.fetch.conda_client import client
from gpuwheel.fetch.condarc import CHANNEL, Condarc
from gpuwheel.fetch.network import Network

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
    gateway = rattler.Gateway(cache_dir=cache / "conda", client=client())
    subdir = rattler.Platform("linux-64" if wants.platform == HOST else f"linux-{wants.platform}")
    records = await rattler.solve(
        channels,
        wants.conda,
        gateway=gateway,
        platforms=[subdir, "noarch"],
        virtual_packages=host,
    )
    for spec in wants.conda_alone:
        (found,) = await gateway.query(channels, [subdir], [spec], recursive=False)
        records.append(max(found, key=lambda record: (record.version, record.build_number)))
    return records


def download(package: Package, destination: Path, network: Network) -> None:
    address = f"{_channel_address(network)}/{package.file}"
    try:
        with destination.open("wb") as output:
            asyncio.run(package_streaming.download_to_writer(client(), address, output))
    except RuntimeError as error:
        # rattler drops the cause of a failed connection. A FetchError would not be tried again.
        if str(error).startswith("Request failed"):
            raise ConnectionError(f"{error}.\n  {UNREACHABLE_HINT}") from error
        raise


def _channel_address(network: Network) -> str:
    address = network.mirrors.get("conda") or Condarc.load().channel_address()
    return (address or rattler.Channel(CHANNEL).base_url).rstrip("/")
