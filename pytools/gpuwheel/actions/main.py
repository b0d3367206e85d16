"""The subcommands that Bazel's actions run."""

import sys
from pathlib import Path

from gpuwheel.common.errors import GpuwheelError


def main(arguments: list[str]) -> int:
    command, *rest = arguments
    try:
        # Each imports only what it needs, since they run once for every cell.
        if command == "wheelmaker":
            from gpuwheel.actions.wheel.wheelmaker import assemble

            assemble(rest)
        elif command == "repack":
            from gpuwheel.actions.wheel.repack import Changes, repack

            repack(Changes.read(Path(rest[0])))
        elif command == "finish":
            from gpuwheel.actions.wheel.finish import finish
            from gpuwheel.actions.wheel.request import FinishRequest

            finish(FinishRequest.read(Path(rest[0])))
        elif command == "source":
            from gpuwheel.actions.pep517.main import run

            run(rest[0], Path(rest[1]))
        elif command == "bundle":
            from gpuwheel.actions.wheel.collect import collect_bundle
            from gpuwheel.actions.wheel.manifest import Bundle

            for bundle in (Bundle.read(Path(request)) for request in rest[1:]):
                collect_bundle(bundle, bundle.members, Path(), Path(rest[0], bundle.folder_name))
        else:
            from gpuwheel.actions.wheel.collect import collect_cells

            collect_cells(Path(rest[0]), [Path(folder) for folder in rest[1:]])
    except GpuwheelError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    return 0
