"""Watch the processes that a test has started."""

import time
from contextlib import suppress

import psutil


def running_compilers(source):
    """How many C++ compiles run whose source's path holds this text."""
    commands = [p.info["cmdline"] or [""] for p in psutil.process_iter(["cmdline"])]
    return sum(words[0].endswith("cc1plus") and source in " ".join(words) for words in commands)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def kill_all_that_name(cache, process):
    """As a power cut would: the command, and the Bazel of this private cache with its children."""
    servers = [
        each
        for each in psutil.process_iter(["cmdline"])
        if f"--output_user_root={cache}/bazel" in (each.info["cmdline"] or [])
    ]
    tops = [psutil.Process(process.pid), *servers]
    doomed = [*tops, *(child for top in tops for child in top.children(recursive=True))]
    for each in doomed:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    wait_until(lambda: not any(map(is_alive, doomed)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
