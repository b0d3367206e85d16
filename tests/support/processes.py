"""Watch the processes that a test has started."""

import time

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
