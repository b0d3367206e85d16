"""Keep a repository's checkout in the cache, with the history that a version may come from."""

import hashlib
from pathlib import Path

from gpuwheel.catalog.locations import Location
from gpuwheel.catalog.lock import Package
from gpuwheel.common.console import Report
from gpuwheel.common.errors import FetchError
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import scratch_dir
from gpuwheel.fetch.downloads import download_path
from gpuwheel.fetch.git import clone, git
from gpuwheel.fetch.network import Network


def resolve(location: Location) -> Package:
    return _clone(location, location.ref)


def checkout(location: Location, package: Package, network: Network, report: Report) -> Path:
    if not download_path(package).exists():
        if network.offline:
            raise FetchError(
                f"{package} is not in the cache, and the build is offline.\n"
                "  Run `pytools fetch` with the same arguments while online."
            )
        report(f"{location.entry}: cloning")
        if _clone(location, package.build).sha256 != package.sha256:
            raise FetchError(f"the commit {package.build} of {package.name} is not the locked one.")
    return download_path(package)


def _clone(location: Location, ref: str) -> Package:
    """Clone into the cache. The package's sha256 is that of the ref and the commit's own text."""
    with scratch_dir() as scratch:
        folder = scratch / "clone"
        folder.mkdir()
        commit = clone(location.address, ref, folder)
        # Tags of later commits would make one host's checkout differ from another's.
        if later := git(folder, "tag", "--no-merged", commit).split():
            git(folder, "tag", "--delete", "--", *later)
        text = git(folder, "cat-file", "commit", commit).encode(errors="surrogateescape")
        # Another ref gets its own checkout, since it may be a tag that is newer than this one.
        sha256 = hashlib.sha256(f"{location.ref}\n".encode() + text).hexdigest()
        package = Package("git", location.name, location.ref, commit, location.name, 0, sha256)
        kept = download_path(package)
        with locked(kept.with_name(".lock")):
            if not kept.exists():
                folder.rename(kept)
    return package
