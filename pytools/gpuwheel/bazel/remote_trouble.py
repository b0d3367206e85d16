"""Turn all that goes wrong with a remote cache or executor into one warning."""

import re
import socket
import sys
from typing import IO

from gpuwheel.bazel.remote import Remote
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.console import Report

_CONNECT_SECONDS = 5
_EXIT_BUILD_FAILED = 1
# A remote error, and evicted blobs.
_EXITS_OF_REMOTE_FAILURES = (34, 39)
_PORTS = {"http": 80, "grpc": 80}

# Before a message, Bazel erases its progress bar.
_ERASURE = re.compile(rb"(\r|\x1b\[1A|\x1b\[K)*")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_TROUBLE = re.compile(
    rb"(WARNING|ERROR): .*?(Remote Cache: |Failed to query remote execution capabilities: "
    rb"|\(Exit 34\): |Failed to fetch blobs because )(?P<cause>.*)"
)
# Another attempt may follow, and `pytools` has the last word in any case.
_VERDICT = re.compile(
    rb"ERROR: Build did NOT complete|FAILED: |Target .* failed to build|Use --verb"
)
_NEW_MESSAGE = re.compile(
    rb"(INFO|WARNING|ERROR|FAILED|DEBUG|Analyzing|Loading): |\[[0-9,]+ / |Target |Use --"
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

    def relay(self, stream: IO[bytes]) -> None:
        """Print Bazel's output, less its many messages about the trouble."""
        inside_message = cause_follows = False
        for line in stream:
            erasure = match[0] if (match := _ERASURE.match(line)) else b""
            text = _COLOUR.sub(b"", line[len(erasure) :])
            trouble = _TROUBLE.match(text)
            if trouble or erasure or _NEW_MESSAGE.match(text):
                inside_message = bool(trouble or (self.seen and _VERDICT.match(text)))
            sys.stderr.buffer.write(erasure if inside_message else line)
            sys.stderr.flush()
            if trouble or cause_follows:
                cause = (trouble["cause"] if trouble else text).decode(errors="replace").strip()
                # As in "3 errors during bulk transfer:".
                if not (cause_follows := cause.endswith(":") and not cause_follows):
                    self.warn(cause)

    def explains(self, code: int) -> bool:
        """Whether a build that exited so might succeed without the servers."""
        if code in _EXITS_OF_REMOTE_FAILURES:
            self.warn(f"Bazel gave up, with exit code {code}")
        return self.seen and code not in (0, _EXIT_BUILD_FAILED)

    def answers(self, remote: Remote) -> bool:
        """Bazel would wait a minute, for each action, on a host that drops packets."""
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
