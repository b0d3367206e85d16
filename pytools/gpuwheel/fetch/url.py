"""An archive, whose address and sha256 the config declares."""

import base64
import shutil
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gpuwheel.catalog.lock import Package
from gpuwheel.fetch.certificates import tls_context
from gpuwheel.fetch.network import Network


def resolve(sha256: str, network: Network) -> Package:
    name = urlsplit(network.mirrors["url"]).path.rpartition("/")[2]
    return Package("url", name, version="", build="", file=name, size=0, sha256=sha256)


def download(package: Package, destination: Path, network: Network) -> None:
    download_file(network.mirrors["url"], destination)


def download_file(address: str, destination: Path) -> None:
    parts = urlsplit(address)
    credentials, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(parts._replace(netloc=host).geturl())
    if credentials:
        token = base64.b64encode(unquote(credentials).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    with (
        urllib.request.urlopen(request, timeout=60, context=tls_context()) as reply,
        destination.open("wb") as output,
    ):
        shutil.copyfileobj(reply, output)
