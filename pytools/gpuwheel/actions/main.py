"""The subcommands that Bazel's actions run."""

import pkgutil
import sys

from gpuwheel.common.errors import GpuwheelError

#: Each function takes the command's arguments. An action has only the modules that its own needs.
_COMMANDS = {
    "assemble": "pep517.assemble:assemble",
    "build": "pep517.build:main",
    "bundle": "wheel.collect:collect_bundles",
    "collect": "wheel.collect:collect_cells",
    "compile": "pep517.recorded:compile_recorded",
    "finish": "wheel.finish:main",
    "repack": "wheel.repack:repack",
    "wheelmaker": "wheel.wheelmaker:assemble",
}


def main(command: str, *arguments: str) -> int:
    try:
        pkgutil.resolve_name(f"gpuwheel.actions.{_COMMANDS[command]}")(*arguments)
    except GpuwheelError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    return 0
