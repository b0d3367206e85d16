"""rattler's HTTP client, under the settings of conda and pixi."""

import json
import os
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rattler

from gpuwheel.common.errors import FetchError
from gpuwheel.common.paths import scratch_dir
from gpuwheel.fetch.certificates import load_bundle, read_certificates, system_bundle
from gpuwheel.fetch.condarc import Condarc, CondaSetting

# Downloads run in threads, which share the process's variables.
_VARIABLES_LOCK = threading.Lock()


def client() -> rattler.Client:
    """Return a client that trusts the system's store. Where they differ, pixi's settings win."""
    condarc = Condarc.load()
    # pixi's settings are rattler's own: mirrors, proxies, certificates and credentials.
    config = _to_config(condarc).merge(rattler.Config.load_from_default_locations("pixi"))
    if bundle := condarc.bundle():
        with _also_trusting(bundle):
            return rattler.Client.from_config(config)
    return rattler.Client.from_config(config)


def _to_config(condarc: Condarc) -> rattler.Config:
    config = rattler.Config()
    if not condarc.verifies():
        config.set("tls-no-verify", "true")
    variables = urllib.request.getproxies_environment()
    # A proxy that a variable names wins, as it does over pixi's settings.
    proxies = {} if variables.keys() & {"http", "https", "all"} else condarc.proxies()
    for scheme, proxy in proxies.items():
        address = proxy.text()
        try:
            config.set(
                f"proxy-config.{scheme}", address if "://" in address else f"http://{address}"
            )
        except ValueError:
            raise FetchError(f"{proxy.origin} must be an address like http://HOST:PORT.") from None
    if proxies and "no" in variables:
        config.set("proxy-config.non-proxy-hosts", json.dumps(variables["no"].split(",")))
    return config


@contextmanager
def _also_trusting(setting: CondaSetting) -> Iterator[None]:
    """Add a bundle to what a new client trusts. rattler takes one only from SSL_CERT_FILE."""
    named = Path(os.path.expanduser(setting.text()))
    load_bundle(str(named), setting.origin)
    bundles = sorted(named.iterdir()) if named.is_dir() else [named]
    with _VARIABLES_LOCK, scratch_dir() as scratch:
        previous = os.environ.get("SSL_CERT_FILE")
        if usual := previous or system_bundle():
            bundles.append(Path(usual))
        joined = scratch / "bundle.pem"
        joined.write_text("\n".join(read_certificates(filter(Path.is_file, bundles))), "latin-1")
        os.environ["SSL_CERT_FILE"] = str(joined)
        try:
            yield
        finally:
            if previous is None:
                del os.environ["SSL_CERT_FILE"]
            else:
                os.environ["SSL_CERT_FILE"] = previous
