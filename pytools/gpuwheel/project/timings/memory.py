"""Sample how much memory each of our actions takes on this host. Bazel does not measure it."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SECONDS_BETWEEN_SAMPLES = 0.5

#: An action's arguments after its program -> the greatest sum of its processes' resident bytes.
Peaks = Counter[tuple[str, ...]]


@contextmanager
def sampled_peaks() -> Iterator[Peaks]:
    peaks, finished = Peaks(), threading.Event()

    def sample() -> None:
        while not finished.wait(_SECONDS_BETWEEN_SAMPLES):
            for arguments, size in _sizes().items():
                peaks[arguments] = max(peaks[arguments], size)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        finished.set()
        sampler.join()


def _sizes() -> Peaks:
    parents, pages, actions = {}, {}, {}
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):  # It has ended.
            status = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()
            parents[process], pages[process] = status[1].decode(), int(status[21])
            words = Path("/proc", process, "cmdline").read_bytes().decode(errors="replace")
            if "/action.py\0" in words:
                actions[process] = tuple(words.split("\0")[1:-1])
    sizes = Peaks()
    for process, count in pages.items():
        while process in parents and process not in actions:
            process = parents[process]
        if process in actions:
            sizes[actions[process]] += count * os.sysconf("SC_PAGE_SIZE")
    return sizes
