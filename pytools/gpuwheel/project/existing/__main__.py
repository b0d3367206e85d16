"""Put the project's snapshot into the repository `gpuwheel_checkout`, whose rule runs this."""

import os
import sys
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import GpuwheelError
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.store import Store
from gpuwheel.project.existing.snapshot import link_snapshot
from gpuwheel.project.existing.source import ExistingProject


def main() -> int:
    folder = Path(os.environ["GPUWHEEL_PROJECT"])
    source = ExistingProject(folder, folder)
    try:
        store = Store(Catalog.load(folder), Network.from_environment(), print_line)
        source.snapshot(Path(os.environ["GPUWHEEL_OUT"]), store)
        link_snapshot(source.workspace, Path.cwd())
    except (GpuwheelError, OSError) as error:
        print_line(f"error: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
