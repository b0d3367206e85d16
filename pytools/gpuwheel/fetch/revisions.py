"""Let a new revision of a Debian package serve for a locked one that the mirror has dropped."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Layout
from gpuwheel.common.errors import FetchError
from gpuwheel.common.extract import extract, files_below
from gpuwheel.common.files import replacing, sha256_of
from gpuwheel.common.paths import cache_dir, scratch_dir
from gpuwheel.fetch import debian
from gpuwheel.fetch.downloads import download_once
from gpuwheel.fetch.network import Network


def hash_used_files(archive: Path, layouts: Sequence[Layout]) -> str:
    """Hash the names, modes, link targets and bytes of the files that the layouts keep."""
    with scratch_dir() as folder:
        extract(archive, folder, lambda path: any(each.keeps(path) for each in layouts))
        listing = sorted(
            [path.relative_to(folder).as_posix(), *_describe(path)] for path in files_below(folder)
        )
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def _describe(path: Path) -> tuple[str, str]:
    if path.is_symlink():
        return "link", os.readlink(path)
    return "program" if path.stat().st_mode & 0o100 else "file", sha256_of(path)


def revision_path(package: Package) -> Path:
    """Return where the cache keeps the revision that serves for this locked package."""
    return cache_dir() / "downloads" / package.files_sha256 / f"{package.name}.deb"


def download_revision(package: Package, layouts: Sequence[Layout], network: Network) -> Package:
    """Store the suite's current revision at `revision_path`, if it has the locked files.

    The lock's hash vouches for all that is used of it, so the index needs no signature.
    """
    current = debian.current_package(package, network)
    if not current or current.sha256 == package.sha256:
        raise FetchError(f"{package.build} has no newer {package.name}.")
    with scratch_dir() as scratch:
        archive = scratch / current.file_name
        download_once(current, archive, network)
        if hash_used_files(archive, layouts) != package.files_sha256:
            raise FetchError(
                f"{package.build} now has {current.version}, in which files that we use differ."
            )
        with replacing(revision_path(package)) as kept:
            archive.replace(kept)
    return current
