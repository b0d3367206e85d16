"""Solve requirements for another Python than ours, with uv under pip's settings."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.python import Python
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.fetch import pypi
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.uv import run_uv

# A build gets its torch from the cell, even if another requirement asks for one.
_NO_TORCH = "torch; sys_platform == 'none'\n"


def solve(requirements: Sequence[str], python: Python, network: Network) -> list[Package]:
    """Pin a wheel for each requirement, and for all that those require."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "overrides.txt").write_text(_NO_TORCH, encoding="utf-8")
        Path(scratch, "wanted.txt").write_text("\n".join(requirements), encoding="utf-8")
        command = ["pip", "compile", "wanted.txt", "--quiet", "--overrides=overrides.txt"]
        command += ["--no-header", "--no-annotate", "--only-binary=:all:"]
        command += [f"--python={sys.executable}", f"--python-version={python.version}"]
        command += ["--python-platform=x86_64-manylinux_2_28"]
        done = run_uv(command, Path(scratch), network)
    if done.returncode:
        raise FetchError(
            f"cannot lock the build requirements {', '.join(requirements)} for Python "
            f"{python.name}. Each must have a wheel.\n{without_credentials(done.stderr).rstrip()}"
        )
    return [
        pypi.find_installable(pin, python.accepted_tags, network)
        for pin in done.stdout.splitlines()
    ]
