"""Solve requirements for another Python than ours, with uv under pip's settings."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.python import Python
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.platforms import suffix_for
from gpuwheel.fetch import pypi
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.uv import run_uv

# A build gets its torch from the cell, even if another requirement asks for one.
_NO_TORCH = "torch; sys_platform == 'none'\n"


def solve(
    requirements: Sequence[str], python: Python, platform: str, network: Network
) -> list[Package]:
    """Pin a wheel for each requirement, and for all that those require."""
    what = f"the build requirements {', '.join(requirements)}"
    return _solve(what, requirements, _NO_TORCH, python, platform, network)


def solve_torch(build: str, python: Python, platform: str, network: Network) -> list[Package]:
    """Pin the wheel of a torch build, and one for all that it requires."""
    # `==2.5.0` would prefer a 2.5.0+cpu from any of pip's other indexes.
    return _solve(f"the whole torch {build}", [f"torch==={build}"], "", python, platform, network)


def _solve(
    what: str,
    requirements: Sequence[str],
    overrides: str,
    python: Python,
    platform: str,
    network: Network,
) -> list[Package]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "overrides.txt").write_text(overrides, encoding="utf-8")
        Path(scratch, "wanted.txt").write_text("\n".join(requirements), encoding="utf-8")
        command = ["pip", "compile", "wanted.txt", "--quiet", "--overrides=overrides.txt"]
        command += ["--no-header", "--no-annotate", "--only-binary=:all:"]
        command += [f"--python={sys.executable}", f"--python-version={python.version}"]
        command += [f"--python-platform={platform}-manylinux_2_28"]
        done = run_uv(command, Path(scratch), network)
    if done.returncode:
        raise FetchError(
            f"cannot lock {what} for Python {python.name}{suffix_for(platform)}. "
            "Each package must have a wheel.\n" + without_credentials(done.stderr).rstrip()
        )
    return [
        pypi.find_installable(pin, python.accepted_tags, network, platform)
        for pin in done.stdout.splitlines()
    ]
