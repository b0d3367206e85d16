"""The fetcher that repository rules run: `python -m gpuwheel.sdk NAME`."""

import os
import sys
from pathlib import Path

from gpuwheel.errors import GpuwheelError
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.network import Network
from gpuwheel.sdk.store import Store


def _report(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def main(name: str) -> int:
    try:
        project = Path(os.environ.get("GPUWHEEL_PROJECT", ".")).resolve()
        cached_lock = os.environ.get("GPUWHEEL_CACHED_LOCK")
        catalog = Catalog.load(project, Path(cached_lock) if cached_lock else None)
        folder = Store(catalog, Network.from_environment(), _report).fetch(name)
    except GpuwheelError as error:
        # Bazel would bury the message under a Starlark traceback, so `pytools` repeats it.
        if log := os.environ.get("GPUWHEEL_FETCH_ERRORS"):
            with open(log, "a", encoding="utf-8") as stream:
                print(error, file=stream)
        _report(f"error: {error}")
        return error.exit_code
    # Bazel would show this line, and knows the folder already.
    if "GPUWHEEL_STORE" not in os.environ:
        print(folder, flush=True)
    return 0


if __name__ == "__main__":
    # Skip the interpreter's shutdown, in which rattler's threads can abort the process.
    os._exit(main(sys.argv[1]))
