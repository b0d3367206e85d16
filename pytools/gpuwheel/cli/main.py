"""The `pytools` command."""

import os
import signal
import sys
from typing import NoReturn

import click

from gpuwheel.cli.bazel import bazel
from gpuwheel.cli.build import build, fetch, test
from gpuwheel.cli.configs import configs
from gpuwheel.cli.host import clean, doctor
from gpuwheel.cli.init import init
from gpuwheel.cli.lock import lock
from gpuwheel.cli.options import console
from gpuwheel.cli.publish import index, publish, verify
from gpuwheel.common.errors import GpuwheelError

_COMMANDS = [build, test, init, configs, lock, fetch, verify, index, publish, doctor, clean, bazel]
_EXIT_INTERRUPTED = 130


@click.group(
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
def pytools() -> None:
    """Build Python wheels with CUDA, ROCm and SYCL kernels, with no SDK installed."""


def _run() -> int:
    try:
        return pytools.main(prog_name="pytools", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        console.report("interrupted")
        return _EXIT_INTERRUPTED
    except (GpuwheelError, OSError) as error:
        from gpuwheel.bazel.host import full_disk_hint

        console.report(f"error: {error}{full_disk_hint()}")
        return getattr(error, "exit_code", 1)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = _run()
    sys.stdout.flush()
    sys.stderr.flush()
    # Skip the interpreter's shutdown, in which rattler's threads can abort the process.
    os._exit(code)
