"""What the repository `gpuwheel_checkout` runs: put the project's snapshot into its folder."""

import os
import sys
from pathlib import Path

from gpuwheel.errors import GpuwheelError
from gpuwheel.project.existing.snapshot import link_snapshot
from gpuwheel.project.existing.source import Source
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.network import Network
from gpuwheel.sdk.store import Store


def _report(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def main() -> int:
    folder = Path(os.environ["GPUWHEEL_PROJECT"])
    source = Source(folder, folder)
    try:
        store = Store(Catalog.load(folder), Network.from_environment(), _report)
        source.snapshot(Path(os.environ["GPUWHEEL_OUT"]), store)
        link_snapshot(source.workspace, Path.cwd())
    except (GpuwheelError, OSError) as error:
        _report(f"error: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
