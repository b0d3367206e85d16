"""Give the system's certificate authorities to Bazel's JVM, which knows only its JDK's."""

import hashlib
import shlex
import ssl
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gpuwheel.bazel.stored import stored_file
from gpuwheel.fetch.certificates import read_certificates, system_bundle

_JKS_MAGIC, _JKS_VERSION, _TRUSTED_CERTIFICATE = 0xFEEDFEED, 2, 2
# Java checks a store's digest only if it is given a password, and this one is the usual.
_DIGEST_PREFIX = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"
# In DER: the identifier of an elliptic-curve key, and those of P-256, P-384 and P-521.
_EC_KEY = bytes.fromhex("06072a8648ce3d0201")
_CURVES = [bytes.fromhex(h) for h in ("06082a8648ce3d030107", "06052b81040022", "06052b81040023")]


def trust_store_flags(sdk: Path) -> list[str]:
    """Return the startup flags that make this Bazel trust the system's store, if the host has one.

    They must come before every other `--bazelrc`, so that a project's own trust store wins.
    They change only when the certificates do.
    """
    bundle = system_bundle()
    if not bundle:
        return []
    # The SDK's public authorities stay trusted, since the system's store may be old or trimmed.
    certificates = read_certificates([bundle, sdk / "ssl/cacert.pem"])
    path = stored_file(_java_key_store(list(_usable_by_java(certificates))), ".jks")
    # On the command line, this would win over every .bazelrc.
    flag = f"--host_jvm_args=-Djavax.net.ssl.trustStore={path}"
    rc_file = stored_file(f"startup {shlex.quote(flag)}\n", ".bazelrc")
    return [f"--bazelrc={rc_file}"]


def _usable_by_java(certificates: Sequence[str]) -> Iterator[bytes]:
    """Decode PEM certificates, without those that would make Java refuse the whole store."""
    for text in certificates:
        with suppress(ValueError):
            der = ssl.PEM_cert_to_DER_cert(text)
            if _EC_KEY not in der or any(_EC_KEY + curve in der for curve in _CURVES):
                yield der


def _java_key_store(certificates: Sequence[bytes]) -> bytes:
    """Return a JKS file of these DER certificates.

    keytool would start a JVM for each. `cryptography` is about to refuse the public roots whose
    serial number is zero.
    """
    data = struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(certificates))
    date = 0
    for number, der in enumerate(certificates):
        data += struct.pack(">I", _TRUSTED_CERTIFICATE) + _java_string(str(number))
        data += struct.pack(">Q", date) + _java_string("X.509") + struct.pack(">I", len(der)) + der
    return data + hashlib.sha1(_DIGEST_PREFIX + data, usedforsecurity=False).digest()


def _java_string(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode("ascii")
