"""Turn all that goes wrong with a remote cache or executor into one warning."""

import re
import socket
from collections.abc import Iterable, Iterator

from gpuwheel.bazel.output import is_new_message
from gpuwheel.bazel.remote import Remote
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.console import Report

_CONNECT_SECONDS = 5
_EXIT_BUILD_FAILED = 1
# A remote error, and evicted blobs.
_EXITS_OF_REMOTE_FAILURES = (34, 39)
_PORTS = {"http": 80, "grpc": 80}

_TROUBLE = re.compile(
    r"(WARNING|ERROR): .*?(Remote Cache: |Failed to query remote execution capabilities: "
    r"|\(Exit 34\): |Failed to fetch blobs because )(?P<cause>.*)"
)


class RemoteTrouble:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.seen = False

    def warn(self, cause: str) -> None:
        if not self.seen:
            self._report(
                f"warning: the remote server failed: {without_credentials(cause)}\n"
                "  What it cannot give is built here, and the wheels are the same."
            )
        self.seen = True

    def filtered(self, lines: Iterable[str]) -> Iterator[str]:
        """Yield Bazel's lines, less its many messages about the trouble."""
        inside_message = cause_follows = False
        for line in lines:
            trouble = _TROUBLE.match(line)
            if is_new_message(line):
                # Another attempt may follow, and `pytools` has the last word in any case.
                is_verdict = self.seen and line.startswith("ERROR: Build did NOT complete")
                inside_message = bool(trouble or is_verdict)
            if not inside_message:
                yield line
            if trouble or cause_follows:
                cause = (trouble["cause"] if trouble else line).strip()
                # As in "3 errors during bulk transfer:".
                if not (cause_follows := cause.endswith(":") and not cause_follows):
                    self.warn(cause)

    def explains(self, code: int) -> bool:
        """Return whether a build with this exit code might succeed without the servers."""
        if code in _EXITS_OF_REMOTE_FAILURES:
            self.warn(f"Bazel gave up, with exit code {code}")
        return self.seen and code not in (0, _EXIT_BUILD_FAILED)

    def answers(self, remote: Remote) -> bool:
        """Return False, with a warning, if a connection to a server times out."""
        # Bazel would wait a minute, for each action, on a host that drops packets.
        for address in remote.addresses():
            port = address.port or _PORTS.get(address.scheme, 443)
            try:
                if address.hostname:
                    socket.create_connection((address.hostname, port), _CONNECT_SECONDS).close()
            except TimeoutError:
                self.warn(f"{address.hostname}:{port} does not answer")
                return False
            except (OSError, UnicodeError):  # Bazel fails fast on this too, unless it has a proxy
                continue
        return True
