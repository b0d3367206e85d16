"""Find and stop the Bazel processes that work in our cache, and no others."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.common.paths import cache_dir

_STOP_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Process:
    pid: int
    #: The folder that it serves. The client of a running command has none.
    workspace: Path | None

    @property
    def is_server(self) -> bool:
        return self.workspace is not None


def output_root_flag() -> str:
    return f"--output_user_root={cache_dir() / 'bazel'}"


def running_bazels() -> list[Process]:
    """Find the Bazel servers and clients that use our cache, in /proc."""
    # `bazel shutdown` would need each server's project, which may be gone.
    found, flag = [], os.fsencode(output_root_flag())
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (folder / "cmdline").read_bytes().split(b"\0")
            if flag in words and words[0].startswith(b"bazel("):
                options = dict(os.fsdecode(word).partition("=")[::2] for word in words)
                found.append(Process(int(folder.name), Path(options["--workspace_directory"])))
            elif flag in words and words[0].endswith(b"/bazel-real"):
                found.append(Process(int(folder.name), None))
    return found


def stop(servers: Sequence[Process]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for server in set(servers) & set(running_bazels()):
            with suppress(ProcessLookupError):
                os.kill(server.pid, number)
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while set(servers) & set(running_bazels()) and time.monotonic() < deadline:
            time.sleep(0.05)
