"""Download locked packages into the cache: verified, atomic, and with progress."""

import contextlib
import importlib
import textwrap
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from filelock import FileLock

from gpuwheel.errors import FetchError
from gpuwheel.files import sha256_of
from gpuwheel.paths import cache_dir
from gpuwheel.sdk.lock import Package
from gpuwheel.sdk.network import Network, Report, without_credentials

_ATTEMPTS = 3
_SECONDS_BETWEEN_REPORTS = 3


def download_all(
    name: str, packages: Sequence[Package], network: Network, report: Report
) -> dict[Package, Path]:
    """The archives of the lock entry `name`, downloading those that the cache lacks."""
    missing = [package for package in packages if not download_path(package).exists()]
    if missing and network.offline:
        listing = textwrap.fill(", ".join(map(str, missing)), 96, break_on_hyphens=False)
        raise FetchError(
            f"{name} needs packages that are not in the cache, and the build is offline:\n"
            + textwrap.indent(listing, "  ")
            + "\n  Run `pytools fetch` with the same options while online."
        )
    if missing:
        total = sum(package.size for package in missing)
        report(f"{name}: downloading {total / 1e6:.1f} MB")
        with ThreadPoolExecutor(max_workers=4) as pool:
            jobs = [pool.submit(_download, name, package, network) for package in missing]
            try:
                while wait(jobs, _SECONDS_BETWEEN_REPORTS).not_done:
                    done = sum(map(_bytes_so_far, missing))
                    report(f"{name}: {done / 1e6:.0f} of {total / 1e6:.0f} MB")
            finally:
                pool.shutdown(cancel_futures=True)
        for job in jobs:
            job.result()
    return {package: download_path(package) for package in packages}


def download_path(package: Package) -> Path:
    return cache_dir() / "downloads" / package.sha256 / package.file_name


def _bytes_so_far(package: Package) -> int:
    for path in (download_path(package).with_name("partial"), download_path(package)):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_size
    return 0


def _download(name: str, package: Package, network: Network) -> None:
    path = download_path(package)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name("lock")):
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                if not path.exists():
                    download_once(package, path, network)
                return
            except Exception as error:  # three clients, each with exceptions of its own
                message = without_credentials(str(error)).strip()
                if attempt == _ATTEMPTS or isinstance(error, FetchError) or "404" in message:
                    raise FetchError(_failure(name, package, message)) from error
                time.sleep(attempt)


def download_once(package: Package, path: Path, network: Network) -> None:
    """Verified, and with no second attempt."""
    # Each client is slow to import, and most SDKs need only one.
    client = importlib.import_module(f"gpuwheel.sdk.{package.ecosystem}")
    partial = path.with_name("partial")
    partial.unlink(missing_ok=True)
    try:
        client.download(package, partial, network)
        if (found := sha256_of(partial)) != package.sha256:
            raise FetchError(
                f"its sha256 is {found}, and the lock says {package.sha256}.\n"
                "  The mirror served a damaged or different file. Try again, or another mirror."
            )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _failure(name: str, package: Package, message: str) -> str:
    text = f"cannot download {package} for {name}: {message}"
    if "404" in message:
        text += (
            "\n  The mirror lacks this file; Debian's drop the ones that are superseded. "
            f"Pin a current one with `pytools lock --refresh={name}`."
        )
    return text
