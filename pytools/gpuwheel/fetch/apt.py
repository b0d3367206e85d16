"""A vendor's own apt repository, whose address the config declares."""

from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.fetch import debian
from gpuwheel.fetch.network import Network


def resolve(suite: str, names: list[str], network: Network, cache: Path) -> list[Package]:
    """Pin packages of a "suite component". The address is trusted, as it would be for a key."""
    source = f"deb [arch=amd64 trusted=yes] {network.mirrors['apt']} {suite}"
    records = debian.read_records(source, names, cache)
    return [debian.to_package("apt", suite, record) for record in records]


def download(package: Package, destination: Path, network: Network) -> None:
    debian.download_file(f"{network.mirrors['apt'].rstrip('/')}/{package.file}", destination)
