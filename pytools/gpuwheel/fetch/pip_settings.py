"""Read pip's settings, and make a client for the indexes that they name."""

import ast
import os
import subprocess
import sys
from functools import cache

from unearth import PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import PyPIClient

from gpuwheel.common.errors import FetchError
from gpuwheel.fetch.certificates import tls_context


def addresses(mirror: str | None) -> tuple[list[str], list[str]]:
    """Return the indexes, the main one first, and the plain folders of files."""
    if mirror:
        return [mirror], []
    pip, default = pip_settings(), PackageFinder().sources[0]["url"]
    indexes = [pip.get("index-url", default), *pip.get("extra-index-url", "").split()]
    return indexes, pip.get("find-links", "").split()


@cache
def finder_for(mirror: str | None) -> PackageFinder:
    pip = pip_settings()
    indexes, find_links = addresses(mirror)
    if "proxy" in pip:
        os.environ.update(HTTP_PROXY=pip["proxy"], HTTPS_PROXY=pip["proxy"])
    context = tls_context(pip.get("cert"), "pip's `cert`")
    if "client-cert" in pip:
        context.load_cert_chain(pip["client-cert"])
    session = PyPIClient(
        trusted_hosts=pip.get("trusted-host", "").split(),
        verify=context,
        timeout=float(pip.get("timeout") or pip.get("default-timeout") or 60),
        follow_redirects=True,
    )
    session.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)
    return PackageFinder(
        session,  # type: ignore[arg-type]  # unearth's own client does not quite fit its protocol
        index_urls=indexes,
        find_links=find_links,
        ignore_compatibility=True,
    )


@cache
def pip_settings() -> dict[str, str]:
    """Return the settings in pip's files and variables, as pip itself reads them."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode:
        raise FetchError(f"pip cannot read its settings: {listing.stdout}{listing.stderr}".strip())
    found = dict(line.split("=", 1) for line in listing.stdout.splitlines() if "=" in line)
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", "download.", ":env:.")
        for key, value in found.items()
        if key.startswith(section)
    }
