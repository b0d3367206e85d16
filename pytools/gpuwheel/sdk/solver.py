"""Solve requirements for another Python than ours, with uv under pip's settings."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.errors import FetchError
from gpuwheel.paths import cache_dir
from gpuwheel.sdk import pypi
from gpuwheel.sdk.catalog import Python
from gpuwheel.sdk.lock import Package
from gpuwheel.sdk.network import Network, without_credentials

# A build gets its torch from the cell, even if another requirement asks for one.
_NO_TORCH = "torch; sys_platform == 'none'\n"


def solve(requirements: Sequence[str], python: Python, network: Network) -> list[Package]:
    """A wheel for each requirement, and for all that those require."""
    with tempfile.TemporaryDirectory() as scratch:
        overrides = Path(scratch, "overrides.txt")
        overrides.write_text(_NO_TORCH, encoding="utf-8")
        command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-config"]
        command += ["--no-header", "--no-annotate", "--only-binary=:all:"]
        command += [f"--python={sys.executable}", f"--python-version={python.version}"]
        command += ["--python-platform=x86_64-manylinux_2_28", "--overrides=overrides.txt"]
        done = subprocess.run(
            command,
            input="\n".join(requirements),
            cwd=scratch,
            env=_environment(network),
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode:
        raise FetchError(
            f"cannot lock the build requirements {', '.join(requirements)} for Python "
            f"{python.name}. Each must have a wheel.\n{without_credentials(done.stderr).rstrip()}"
        )
    return [
        pypi.find_installable(pin, python.accepted_tags, network)
        for pin in done.stdout.splitlines()
    ]


def _environment(network: Network) -> dict[str, str]:
    pip = pypi.pip_settings()
    indexes, find_links = pypi.addresses(network.mirrors.get("pypi"))
    variables = {
        "UV_CACHE_DIR": str(cache_dir() / "indexes/uv"),
        "UV_DEFAULT_INDEX": indexes[0],
        "UV_INDEX": " ".join(indexes[1:]),
        # As pip, take the best version of any index.
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_FIND_LINKS": ",".join(find_links),
        "UV_INSECURE_HOST": pip.get("trusted-host", ""),
        "ALL_PROXY": pip.get("proxy", ""),
        "SSL_CERT_FILE": pip.get("cert", ""),
        "SSL_CLIENT_CERT": pip.get("client-cert", ""),
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    return inherited | {name: value for name, value in variables.items() if value}
