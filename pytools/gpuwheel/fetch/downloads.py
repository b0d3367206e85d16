"""Download locked packages into the cache: verified, atomic, and with progress."""

import contextlib
import importlib
import re
import shlex
import textwrap
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.console import Progress, Report
from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import sha256_of
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.network import Network

_ATTEMPTS = 3
_SECONDS_BETWEEN_REPORTS = 1
# How each client words a file that the mirror lacks.
_NOT_FOUND = re.compile(r"\b(404|410)\b|File not found|No such file")


def download_all(
    name: str, packages: Sequence[Package], network: Network, report: Report
) -> dict[Package, Path]:
    """Return the archives of the lock entry `name`, downloading those that the cache lacks."""
    for package, message in try_downloads(name, packages, network, report).items():
        raise FetchError(failure_text(name, package, message))
    return {package: download_path(package) for package in packages}


def try_downloads(
    name: str, packages: Sequence[Package], network: Network, report: Report
) -> dict[Package, str]:
    """Download the packages that the cache lacks, and return the cause of each failure."""
    missing = [package for package in packages if not download_path(package).exists()]
    if not missing:
        return {}
    if network.offline:
        listing = textwrap.fill(", ".join(map(str, missing)), 96, break_on_hyphens=False)
        raise FetchError(
            f"{name} needs packages that are not in the cache, and the build is offline:\n"
            + textwrap.indent(listing, "  ")
            + "\n  Run `pytools fetch` with the same options while online."
        )
    total = sum(package.size for package in missing)
    report(f"{name}: downloading" + (f" {total / 1e6:.1f} MB" if total else ""))
    with ThreadPoolExecutor(max_workers=4) as pool:
        jobs = {package: pool.submit(_download, package, network) for package in missing}
        try:
            while wait(jobs.values(), _SECONDS_BETWEEN_REPORTS).not_done:
                if done := round(sum(map(_bytes_so_far, missing)) / 1e6):
                    of_total = f" of {total / 1e6:.0f}" if total else ""
                    report(Progress(f"{name}: {done}{of_total} MB"))
        finally:
            pool.shutdown(cancel_futures=True)
    return {package: message for package, job in jobs.items() if (message := job.result())}


def download_path(package: Package) -> Path:
    return cache_dir() / "downloads" / package.sha256 / package.file_name


def _bytes_so_far(package: Package) -> int:
    for path in (download_path(package).with_name("partial"), download_path(package)):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_size
    return 0


def _download(package: Package, network: Network) -> str | None:
    """Download a package, with retries. Return the cause if it fails."""
    path = download_path(package)
    with locked(path.with_name("lock")):
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                if not path.exists():
                    download_once(package, path, network)
                break
            except Exception as error:  # each client has exceptions of its own
                message = message_of(error)
                is_final = isinstance(error, FetchError) or _NOT_FOUND.search(message)
                if is_final or attempt == _ATTEMPTS:
                    return message
                time.sleep(attempt)
    return None


def download_once(package: Package, path: Path, network: Network) -> None:
    """Download a package and check its sha256, with no retry."""
    # Each client is slow to import, and most SDKs need only one.
    client = importlib.import_module(f"gpuwheel.fetch.{package.ecosystem}")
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


def message_of(error: Exception) -> str:
    return without_credentials(str(error)).strip() or type(error).__name__


def failure_text(name: str, package: Package, message: str) -> str:
    text = f"cannot download {package} for {name}: {message}"
    if package.ecosystem == "github":
        return text + (
            "\n  Check the network, or set `mirrors.github` in [tool.pytools], or "
            "PYTOOLS_MIRRORS_GITHUB, to a mirror of GitHub's releases."
        )
    if not _NOT_FOUND.search(message):
        return text
    refresh = f"`pytools lock --refresh={shlex.quote(name)}`"
    if package.ecosystem == "debian":
        return text + (
            "\n  Debian drops superseded files. To keep this one, set `mirrors.debian` in "
            "[tool.pytools], or PYTOOLS_MIRRORS_DEBIAN, to a snapshot of Debian's archive that "
            f"has it.\n  Or pin the current one with {refresh}."
        )
    return text + f"\n  The mirror lacks this file. Pin a current one with {refresh}."
