"""Pin what a location has, and get it into the cache."""

from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

from gpuwheel.catalog.locations import DEBIAN, GIT, SDIST, Location
from gpuwheel.catalog.lock import Package
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.console import Report
from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import replacing, sha256_of
from gpuwheel.common.paths import cache_dir, scratch_dir
from gpuwheel.fetch import checkouts
from gpuwheel.fetch.downloads import download_all, download_path, message_of
from gpuwheel.fetch.network import Network


def pin(location: Location, network: Network) -> Package:
    from gpuwheel.fetch import debian, pypi, url  # slow to import

    if network.offline:
        raise FetchError(
            f"{location.entry} is not locked, and the build is offline.\n"
            "  Run `pytools fetch` with the same arguments while online."
        )
    if location.kind == SDIST:
        return pypi.find_sdist(location.what, network)
    if location.kind == DEBIAN:
        suite, _, name = location.what.partition("/")
        return debian.resolve_sources(suite, [name], network, cache_dir() / "indexes")[0]
    if location.kind == GIT:
        return checkouts.resolve(location)
    with scratch_dir() as scratch:
        try:
            url.download_file(location.address, scratch / "file")
        except (OSError, ValueError, HTTPException) as error:
            address = without_credentials(location.address)
            raise FetchError(f"cannot download {address}: {message_of(error)}") from error
        package = file_package(location, sha256_of(scratch / "file"))
        with replacing(download_path(package)) as kept:
            (scratch / "file").replace(kept)
    return replace(package, size=download_path(package).stat().st_size)


def file_package(location: Location, sha256: str) -> Package:
    return Package("url", location.name, "", "", location.name, 0, sha256)


def obtain(location: Location, package: Package, network: Network, report: Report) -> Path:
    """Return the pinned file, or the checkout of the pinned commit."""
    if location.hashes and package.sha256 not in location.hashes:
        raise FetchError(
            f"{package.file_name} has the sha256 {package.sha256}, which is not among the hashes "
            f"that are given for it.\n  Correct those, or run `pytools lock "
            f"--refresh='{location.entry}'` with the same arguments."
        )
    if location.kind == GIT:
        return checkouts.checkout(location, package, network, report)
    network = network.at({"url": location.address})
    if location.address.startswith("file:"):
        network = replace(network, offline=False)
    return download_all(location.entry, [package], network, report)[package]
