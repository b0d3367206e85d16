"""Keep the execution logs of a project's last builds. Only `--timings` reads them."""

import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuwheel.bazel.execution_log import Action, read_actions
from gpuwheel.common.files import replacing

_KEPT = 10


def keep_log(home: Path, log: Path, actions: Sequence[Action]) -> None:
    """Keep a log that has compiles, the few before it, and the last one that had the most."""
    if not (count := sum(bool(action.source) for action in actions)):
        return
    with replacing(home / f"logs/{time.time_ns()}-{count}.log") as scratch:
        shutil.copyfile(log, scratch)
    logs = _newest_first(home)
    fullest = max(logs, key=lambda each: int(each.stem.partition("-")[2]))
    for old in set(logs[_KEPT:]) - {fullest}:
        old.unlink()


def earlier_runs(home: Path, before: float) -> Iterator[list[Action]]:
    """Yield the actions of each run of Bazel that ended before this time, the latest first."""
    for log in _newest_first(home):
        if int(log.stem.partition("-")[0]) < before * 1e9:
            yield read_actions(log)


def _newest_first(home: Path) -> list[Path]:
    return sorted(home.glob("logs/[0-9]*.log"), reverse=True)
