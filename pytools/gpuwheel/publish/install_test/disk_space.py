"""Keep the requirements of one test after another from filling a small disk."""

import os
import shutil

from gpuwheel.common.console import Report
from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.uv import run_uv
from gpuwheel.publish.install_test.venv import CleanEnvironment

# torch 2.5 with NVIDIA's libraries takes over 5 GB, and later releases may take more.
_BYTES_FOR_A_TEST = 8_000_000_000


def make_room_for_next_test(environment: CleanEnvironment, report: Report) -> None:
    """If the disk is short of room, remove this environment's packages from uv's cache."""
    # A cache that the user has named is not ours to empty, and an offline one cannot be refilled.
    if os.environ.get("UV_CACHE_DIR") or environment.network.offline:
        return
    uv_cache = cache_dir() / "uv"
    free = shutil.disk_usage(uv_cache).free
    installed = environment.folder.glob("lib/*/site-packages/*.dist-info")
    names = sorted(path.name.partition("-")[0] for path in installed)
    # Given no name, uv would remove everything.
    if free >= _BYTES_FOR_A_TEST or not names:
        return
    report(f"only {free / 1e9:.1f} GB of disk is free, so this test's downloads are not kept")
    # A failure, as when another uv holds the cache for long, says nothing of the wheel.
    if run_uv(["cache", "clean", *names], environment.folder, environment.network).returncode:
        report(f"warning: uv could not remove them from {uv_cache}.")
