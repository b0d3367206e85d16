"""The build backend (PEP 517 and PEP 660), and the only public module of this package.

There is no hook that prepares metadata, since only a build settles the label and the requirements.
Frontends then build the wheel for its metadata.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuwheel.backend import cell, command, editable, options, sdist, targets, versions, wheels
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import GpuwheelError, UsageError

__all__ = ["build_editable", "build_sdist", "build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: options.ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    with _started(config_settings) as pytools:
        chosen = cell.choose(pytools)
        wheel = _build(pytools, chosen, targets.describe(pytools, chosen.target))
        return wheel.write(Path(wheel_directory))


def build_editable(
    wheel_directory: str,
    config_settings: options.ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    with _started(config_settings) as pytools:
        chosen = cell.choose(pytools)
        target = targets.describe(pytools, chosen.target)
        wheel = _build(pytools, chosen, target)
        editable.redirect(wheel, target)
        return wheel.write(Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: options.ConfigSettings = None) -> str:
    with _started(config_settings) as pytools:
        target = targets.describe(pytools, cell.candidates(pytools)[0].target)
        return sdist.write(Path(sdist_directory), target, pytools.options)


@contextmanager
def _started(config_settings: options.ConfigSettings) -> Iterator[command.Pytools]:
    """Yield a `pytools` runner, and turn an error into a message and an exit code."""
    # A frontend shows an exception with its traceback, and an exit with only its message.
    try:
        with command.started(options.Options.parse(Path.cwd(), config_settings)) as pytools:
            yield pytools
    except (GpuwheelError, OSError) as error:
        print_line(f"error: {error}")
        sys.exit(getattr(error, "exit_code", 1))


def _build(
    pytools: command.Pytools, chosen: cell.WheelChoice, target: targets.Target
) -> wheels.UnpackedWheel:
    several = UsageError(
        f"{target.label} comes with further wheels, such as its `torch`, and a frontend takes "
        "one.\n  Run `pytools build`, and install all that it gives."
    )
    if target.has_built_torch:  # Which would take hours to build.
        raise several
    released = versions.of_unpacked_sdist(pytools.options.folder)
    flags = versions.flags_without_git(pytools.options) if released else []
    with tempfile.TemporaryDirectory() as out:
        built, *more = pytools.build(f"--out={out}", *chosen.flags, *flags, chosen.target)
        if more:
            raise several
        wheel = wheels.UnpackedWheel(Path(built["path"]))
    if released:
        wheel.set_version(versions.for_wheel(released, wheel.version, pytools.options))
    return wheel
