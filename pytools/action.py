"""The entry point of Bazel's packaging actions."""

import os
import sys

if __name__ == "__main__":
    # Not resolved: through the sandbox's links, only declared inputs can be imported.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from gpuwheel.actions.main import main

    sys.exit(main(*sys.argv[1:]))
