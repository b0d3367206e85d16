"""Run one of Bazel's actions: `action.py MODULE:FUNCTION ARGUMENTS...`, below gpuwheel.actions."""

import importlib
import os
import sys

if __name__ == "__main__":
    # Not resolved: through the sandbox's links, only declared inputs can be imported.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from gpuwheel.common.errors import GpuwheelError

    module, _, name = sys.argv[1].partition(":")
    function = getattr(importlib.import_module(f"gpuwheel.actions.{module}"), name)
    try:
        sys.exit(function(*sys.argv[2:]))
    except GpuwheelError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
