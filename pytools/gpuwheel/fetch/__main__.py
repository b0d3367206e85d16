"""The fetcher that repository rules run: `python -m gpuwheel.fetch NAME`."""

import os
import sys
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import GpuwheelError
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.store import Store


def main(name: str) -> int:
    try:
        project = Path(os.environ.get("GPUWHEEL_PROJECT", ".")).resolve()
        cached_lock = os.environ.get("GPUWHEEL_CACHED_LOCK")
        catalog = Catalog.load(project, Path(cached_lock) if cached_lock else None)
        folder = Store(catalog, Network.from_environment(), print_line).fetch(name)
    except GpuwheelError as error:
        # `pytools` shows the failures of all fetchers together, after Bazel has stopped.
        if log := os.environ.get("GPUWHEEL_FETCH_ERRORS"):
            with open(log, "a", encoding="utf-8") as stream:
                print(error, file=stream)
        else:
            print_line(f"error: {error}")
        return error.exit_code
    # Bazel would show this line, and knows the folder already.
    if "GPUWHEEL_STORE" not in os.environ:
        print(folder, flush=True)
    return 0


if __name__ == "__main__":
    # Skip the interpreter's shutdown, in which rattler's threads can abort the process.
    os._exit(main(sys.argv[1]))
