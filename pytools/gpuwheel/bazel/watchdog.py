"""Stop a project's Bazel server when the project's folder is gone. Bazel itself never looks."""

import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from gpuwheel.bazel.servers import running_bazels, stop
from gpuwheel.common.locks import acquire
from gpuwheel.common.paths import cache_dir

_POLL_SECONDS = 2


def start_watchdog(workspace: Path, project: Path) -> None:
    """Start a watchdog in the background, unless this project has one."""
    name = hashlib.sha256(os.fsencode(f"{workspace}\0{project}")).hexdigest()
    path = cache_dir() / "queries" / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(os.getpid()), encoding="ascii")
    with suppress(BlockingIOError), open(acquire(path, on_wait=_give_up)) as lock:
        # It holds the lock as its stdin, and holds no folder or pipe that someone may wait for.
        subprocess.run(
            [sys.executable, "-B", "-S", "-m", __name__, path, workspace, project],
            cwd="/",
            env=_environment(),
            stdin=lock,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            check=False,
        )


def _give_up() -> None:
    raise BlockingIOError


def _environment() -> dict[str, str]:
    """Return only the variables that Python needs."""
    # The watchdog outlives the command, so it must not hold the command's credentials.
    own = {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTOOLS_CACHE_DIR": str(cache_dir())}
    return {k: v for k, v in os.environ.items() if k in ("LD_LIBRARY_PATH", "PYTHONHOME")} | own


def _watch(lock: Path, workspace: Path, project: Path) -> None:
    """Stop the servers if the project is deleted.

    Return once the newest command, whose id is in `lock`, has ended and has left no server.
    """
    while True:
        is_running = Path("/proc", lock.read_text(encoding="ascii")).exists()
        servers = [p for p in running_bazels() if p.workspace == workspace]
        if not (workspace.is_dir() and project.is_dir()):
            return stop(servers)
        if not (servers or is_running):
            return None
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__" and not os.fork():
    _watch(*map(Path, sys.argv[1:]))
