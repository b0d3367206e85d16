"""Release archives on GitHub, or on a mirror that has them at the same paths."""

from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.fetch import url
from gpuwheel.fetch.network import Network

_ADDRESS = "https://github.com"


def to_package(name: str, file: str, sha256: str) -> Package:
    """Pin the release file OWNER/REPOSITORY/releases/download/TAG/NAME, of unknown size."""
    version = file.split("/")[-2].removeprefix("v")
    return Package("github", name, version, build="", file=file, size=0, sha256=sha256)


def download(package: Package, destination: Path, network: Network) -> None:
    mirror = network.mirrors.get("github", _ADDRESS).rstrip("/")
    url.download_file(f"{mirror}/{package.file}", destination)
