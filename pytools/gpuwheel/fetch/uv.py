"""Run uv under pip's settings."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.certificates import system_bundle
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.pip_settings import addresses, pip_settings


def run_uv(
    arguments: Sequence[str],
    folder: Path,
    network: Network,
    more_indexes: Sequence[str] = (),
    variables: Mapping[str, str] = MappingProxyType({}),
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [sys.executable, "-m", "uv", "--no-config", *arguments],
        cwd=folder,
        env={**_environment(network, more_indexes), **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        check=False,
    )


def _environment(network: Network, more_indexes: Sequence[str]) -> dict[str, str]:
    pip = pip_settings()
    indexes, find_links = addresses(network.mirrors.get("pypi"))
    bundle = pip.get("cert", "")
    variables = {
        "UV_CACHE_DIR": os.environ.get("UV_CACHE_DIR") or str(cache_dir() / "uv"),
        "UV_OFFLINE": "1" if network.offline else "",
        "UV_DEFAULT_INDEX": indexes[0],
        "UV_INDEX": " ".join([*more_indexes, *indexes[1:]]),
        # As pip, take the best version of any index.
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_FIND_LINKS": ",".join(find_links),
        "UV_INSECURE_HOST": pip.get("trusted-host", ""),
        "ALL_PROXY": pip.get("proxy", ""),
        # uv would trust only its own authorities, which a host with no store still needs.
        "UV_SYSTEM_CERTS": "1" if system_bundle() else "",
        "SSL_CERT_DIR" if os.path.isdir(bundle) else "SSL_CERT_FILE": bundle,
        "SSL_CLIENT_CERT": pip.get("client-cert", ""),
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    return inherited | {name: value for name, value in variables.items() if value}
