"""The system's store of certificate authorities, for clients that would trust only their own.

tools/bootstrap.py uses this on a bare interpreter, so it may import only the standard library.
"""

import os
import re
import ssl
from collections.abc import Iterable
from pathlib import Path

from gpuwheel.common.errors import FetchError

UNREACHABLE_HINT = (
    "Check the address and the proxy. If the server's certificate is from your company's "
    "authority, add that to the system's store."
)

# The Python of conda or of uv has its own OpenSSL, which does not know where these are.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora, RHEL
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",
)
_REQUESTS_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def system_bundle() -> Path | None:
    """Return the file that holds the system's store, or None if the host has none."""
    return next((Path(name) for name in _SYSTEM_BUNDLES if os.access(name, os.R_OK)), None)


def default_bundle() -> Path | None:
    """Return the system's bundle, unless SSL_CERT_FILE takes its place."""
    return None if os.environ.get("SSL_CERT_FILE") else system_bundle()


def requests_variables() -> dict[str, str]:
    """Return the variables that make the `requests` library, and so pip and twine, use the store.

    They would win over a program's own setting, so leave them out if that names a bundle.
    """
    bundle = system_bundle()
    if not bundle or any(map(os.environ.get, _REQUESTS_VARIABLES)):
        return {}
    return {"REQUESTS_CA_BUNDLE": str(bundle)}


def tls_context(bundle: str | None = None, setting: str = "") -> ssl.SSLContext:
    """Return a context that trusts the store, or only the `bundle` that `setting` names."""
    context = load_bundle(bundle, setting) if bundle else ssl.create_default_context()
    if not bundle and (store := default_bundle()):
        context.load_verify_locations(store)
    # Python 3.13 refuses an authority with no key usage, which every other client accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def load_bundle(bundle: str, setting: str) -> ssl.SSLContext:
    """Return a context that trusts one file or OpenSSL folder, or refuse the setting by name."""
    try:
        if os.path.isdir(bundle):
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        is_garbled = isinstance(error, ssl.SSLError)
        cause = "it is not a bundle of PEM certificates" if is_garbled else error.strerror
        raise FetchError(
            f"{setting} names {bundle}, which cannot be used: {cause}.\n"
            "  Correct the setting, or remove it to use the system's certificates."
        ) from error


def read_certificates(bundles: Iterable[Path]) -> list[str]:
    """Return each PEM certificate of these files once."""
    texts = (bundle.read_text(encoding="latin-1") for bundle in bundles)
    return list(dict.fromkeys(block for text in texts for block in _PEM.findall(text)))
