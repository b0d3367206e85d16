"""Get each of an SDK's packages from whichever origin still has it."""

from collections.abc import Sequence
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Sdk
from gpuwheel.common.console import Report
from gpuwheel.common.errors import FetchError
from gpuwheel.fetch import debian
from gpuwheel.fetch.downloads import download_path, failure_text, message_of, try_downloads
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.revisions import download_revision, revision_path

#: Packages that give the same files, in the order in which to try them.
Choices = Sequence[Package]


def fetch_archives(
    sdk: Sdk, catalog: Catalog, network: Network, report: Report
) -> dict[Package, Path]:
    """Return the archives to unpack, downloading only what the cache has from no origin."""
    entry, parts = sdk.recipe.pins, _parts(sdk, network)

    def lacking() -> list[Choices]:
        return [choices for choices in parts if not _in_cache(choices)]

    failures = try_downloads(entry, [choices[0] for choices in lacking()], network, report)
    if others := [choices for choices in lacking() if len(choices) > 1]:
        for first, second in others:
            report(f"{entry}: cannot download {first}, so trying {second}")
        failures |= try_downloads(entry, [choices[1] for choices in others], network, report)
    for choices in lacking():
        for package in choices:
            if package.files_sha256 and debian.find_mirror(network):
                try:
                    current = download_revision(package, catalog.layouts(entry, package), network)
                    report(f"{entry}: {current} has the locked files of {package.version}")
                except Exception as error:  # each client and archive library has its own
                    failures[package] += f"\n  No other revision serves: {message_of(error)}"
        if not _in_cache(choices):
            raise FetchError("\n".join(failure_text(entry, p, failures[p]) for p in choices))
    return dict(_in_cache(choices)[0] for choices in parts)


def _parts(sdk: Sdk, network: Network) -> list[Choices]:
    origins = sdk.recipe.layout.second_origins
    second = {origins[p.name]["replaces"]: p for p in sdk.packages if p.ecosystem == "github"}
    parts: list[Choices] = []
    for package in sdk.packages:
        if package.ecosystem == "debian" and package.name in second:
            both = [package, second[package.name]]
            parts.append(both if debian.find_mirror(network) else both[::-1])
        elif package.ecosystem != "github":
            parts.append([package])
    return parts


def _in_cache(choices: Choices) -> list[tuple[Package, Path]]:
    places = [(package, download_path(package)) for package in choices]
    places += [(package, revision_path(package)) for package in choices if package.files_sha256]
    return [(package, path) for package, path in places if path.exists()]
