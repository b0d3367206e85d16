"""The subcommands that Bazel's actions run for a source_wheel."""

import tempfile
from pathlib import Path


def run(command: str, request_file: Path) -> None:
    if command == "assemble":
        from gpuwheel.source.assemble import Assembly, assemble

        assemble(Assembly.read(request_file))
        return
    from gpuwheel.source.build import build
    from gpuwheel.source.machine import Machine
    from gpuwheel.source.read import read
    from gpuwheel.source.request import Request

    request = Request.read(request_file)
    # Beside the outputs, since a build may need more room than /tmp has.
    parent = Path(request.wheel).parent
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as scratch:
        machine = Machine.set_up(Path(scratch).resolve(), request)
        (read if command == "read" else build)(machine, request)
