"""The flags for a remote cache and executor.

Credentials reach Bazel only through a credential helper, since it logs and prints its flags.
"""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from gpuwheel.bazel.stored import stored_file
from gpuwheel.common.errors import UsageError

TOKEN_VARIABLE = "PYTOOLS_REMOTE_TOKEN"
HEADERS_VARIABLE = "PYTOOLS_REMOTE_HEADERS"
#: Bazel must not inherit these.
SECRET_VARIABLES = (
    TOKEN_VARIABLE,
    HEADERS_VARIABLE,
    "PYTOOLS_REMOTE_CACHE",
    "PYTOOLS_REMOTE_EXECUTOR",
)
NO_REMOTE_FLAGS = ("--remote_cache=", "--remote_executor=")

# An SDK is thousands of uploads, and Bazel starts 100 on each connection. gRPC's own server cancels
# calls once 1000 are waiting.
_EXECUTOR_CONNECTIONS = "--remote_max_connections=8"

_SCHEMES = ("http", "https", "grpc", "grpcs", "unix")
_HEADER = re.compile(r"([A-Za-z0-9_.-]+) *[:=] *([ -~]+)")
# All that Bazel can tie a credential helper to.
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")

Headers = dict[str, list[str]]


def split_address(text: str) -> SplitResult:
    """Parse an address. The ValueError quotes none of it, since it may hold a password."""
    try:
        address = urlsplit(text if "://" in text or text.startswith("unix:") else f"//{text}")
        valid = address.scheme == "unix" or (address.hostname and address.port != 0)
    except ValueError:
        valid = False
    if not valid or address.scheme not in ("", *_SCHEMES):
        raise ValueError(
            "must be an address like https://HOST/PATH or grpcs://HOST:PORT, with any special "
            "character of a password written as %XX"
        )
    return address


@dataclass(frozen=True, repr=False)
class Remote:
    #: Addresses, which may hold a user and password.
    cache: str = ""
    executor: str = ""
    read_only: bool = False
    credential_helper: str = ""
    headers: Headers = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.cache or self.executor)

    def flags(self) -> list[str]:
        flags = ["--noremote_upload_local_results"] if self.read_only else []
        if self.cache.startswith("http") and "://" in self.cache and self.executor:
            raise UsageError("a remote executor needs a gRPC cache. Leave out the HTTP one.")
        if self.executor:
            flags.append(_EXECUTOR_CONNECTIONS)
        for name, text in {"cache": self.cache, "executor": self.executor}.items():
            if text:
                scoped = _HOST_NAME.fullmatch(split_address(text).hostname or "")
                flags.append(f"--remote_{name}={_without_user(text) if scoped else text}")
        if self.credential_helper:
            flags += [f"--credential_helper={h}={self.credential_helper}" for h in self._hosts()]
        for host, (variable, _) in self._credentials().items():
            script = f'#!/bin/sh\nwhile read -r _; do :; done\nprintf %s "${variable}"\n'
            flags.append(f"--credential_helper={host}={stored_file(script, '.sh')}")
            # The server outlives this build, and the next may have another token.
            flags.append("--credential_helper_cache_duration=1s")
        return flags

    def environment(self) -> dict[str, str]:
        """Return the variables that carry credentials to our own credential helper."""
        # Bazel's log leaves out variables that are named like these.
        return {
            variable: json.dumps({"headers": headers})
            for variable, headers in self._credentials().values()
        }

    def addresses(self) -> list[SplitResult]:
        return [split_address(text) for text in (self.cache, self.executor) if text]

    def _hosts(self) -> list[str]:
        """Return the servers' host names, and refuse one that no helper can be tied to."""
        # Each must get a helper of its own, or Bazel would send the credentials to any host.
        hosts = list(dict.fromkeys(address.hostname or "" for address in self.addresses()))
        if not all(map(_HOST_NAME.fullmatch, hosts)):
            raise UsageError(
                "credentials need a remote server with a host name or an IPv4 address. For this "
                "one, give Bazel's own --credential_helper after `--`."
            )
        return hosts

    def _credentials(self) -> dict[str, tuple[str, Headers]]:
        """Map each host to a variable's name and the headers that the variable will hold."""
        if self.credential_helper:
            return {}
        by_host = dict.fromkeys(self._hosts() if self.headers else [], self.headers)
        for address in self.addresses():
            if _basic_auth(address) and _HOST_NAME.fullmatch(host := address.hostname or ""):
                by_host[host] = _basic_auth(address) | self.headers
        return {
            host: (f"GPUWHEEL_AUTH_CREDENTIALS_{number}", headers)
            for number, (host, headers) in enumerate(by_host.items())
        }


def read_headers(environment: Mapping[str, str]) -> Headers:
    lines = [(HEADERS_VARIABLE, line) for line in environment.get(HEADERS_VARIABLE, "").split("\n")]
    if token := environment.get(TOKEN_VARIABLE, "").strip():
        lines.append((TOKEN_VARIABLE, f"authorization: Bearer {token}"))
    headers: Headers = {}
    for variable, line in lines:
        if header := _HEADER.fullmatch(line.strip()):
            headers.setdefault(header[1].lower(), []).append(header[2])
        elif line.strip():
            shape = "one token" if variable == TOKEN_VARIABLE else "one `Name: value` on each line"
            raise UsageError(f"{variable} must hold {shape}, in printable ASCII.")
    return headers


def _without_user(text: str) -> str:
    address = split_address(text)
    return text.replace(address.netloc, address.netloc.rpartition("@")[2], 1)


def _basic_auth(address: SplitResult) -> Headers:
    if address.username is None:
        return {}
    pair = unquote_to_bytes(f"{address.username}:{address.password or ''}")
    return {"authorization": [f"Basic {base64.b64encode(pair).decode()}"]}
