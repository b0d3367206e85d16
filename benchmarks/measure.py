"""Measure a command together with every process that works for it, Bazel's server included."""

import ctypes
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import psutil

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    #: The greatest sum of resident sizes, in bytes.
    memory: int
    #: Such as compiles and cache hits.
    counts: dict[str, int] = field(default_factory=dict)


def adopt_daemons() -> None:
    """Keep a server that detaches itself among this process's descendants."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def measure(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]
) -> tuple[Cost, subprocess.CompletedProcess[str]]:
    samples = [0]
    finished = threading.Event()

    def sample(pid: int) -> None:
        while not finished.wait(_SAMPLE_SECONDS):
            _reap_daemons(other_than=pid)
            samples.append(sum(usage["memory_info"].rss for usage in _usages()))

    # Files, since a server that the command starts could hold a pipe open.
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        cpu, started = _cpu_seconds(), time.monotonic()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
        sampler = threading.Thread(target=sample, args=[child.pid])
        sampler.start()
        try:
            code = child.wait()
            wall = time.monotonic() - started
        finally:
            finished.set()
            sampler.join()
        stdout.seek(0)
        stderr.seek(0)
        done = subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())
    if code:
        raise click.ClickException(f"{command} exited {code}\n{done.stdout}{done.stderr}")
    return Cost(wall, _cpu_seconds() - cpu, max(samples)), done


def median(costs: Sequence[Cost]) -> Cost:
    """The run whose wall time is in the middle."""
    return sorted(costs, key=lambda cost: cost.wall)[len(costs) // 2]


def total(costs: Sequence[Cost]) -> Cost:
    """The cost of commands that ran one after another."""
    return Cost(
        sum(cost.wall for cost in costs),
        sum(cost.cpu for cost in costs),
        max(cost.memory for cost in costs),
        {name: sum(cost.counts[name] for cost in costs) for name in costs[0].counts},
    )


def _reap_daemons(other_than: int) -> None:
    """Bazel waits for its stopped server to be gone, and an adopted one is ours to collect."""
    for child in psutil.Process().children():
        if child.pid != other_than:
            with suppress(ChildProcessError):
                os.waitpid(child.pid, os.WNOHANG)


def _usages() -> Iterator[dict[str, Any]]:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            yield process.as_dict(["cpu_times", "memory_info"])


def _cpu_seconds() -> float:
    """Of the descendants that live, and of all that they or we have waited for."""
    own = os.times()
    living = sum(sum(usage["cpu_times"][:4]) for usage in _usages())
    return float(own.children_user + own.children_system + living)
