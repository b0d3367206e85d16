"""An archive, whose address and sha256 the config declares."""

import shutil
import urllib.request
from pathlib import Path

from gpuwheel.sdk.lock import Package
from gpuwheel.sdk.network import Network


def resolve(sha256: str, network: Network) -> Package:
    name = network.mirrors["url"].rpartition("/")[2]
    return Package("url", name, version="", build="", file=name, size=0, sha256=sha256)


def download(package: Package, destination: Path, network: Network) -> None:
    download_file(network.mirrors["url"], destination)


def download_file(address: str, destination: Path) -> None:
    with urllib.request.urlopen(address, timeout=60) as reply, destination.open("wb") as output:
        shutil.copyfileobj(reply, output)
