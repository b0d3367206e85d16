"""The user's say in downloads."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gpuwheel.sdk.lock import ECOSYSTEMS

#: Takes one line of progress.
Report = Callable[[str], None]


@dataclass(frozen=True)
class Network:
    #: Ecosystem -> address. Without one, the ecosystem's own client settings decide.
    mirrors: dict[str, str] = field(default_factory=dict)
    offline: bool = False

    def at(self, addresses: dict[str, str]) -> "Network":
        return replace(self, mirrors=self.mirrors | addresses)

    def to_environment(self) -> dict[str, str]:
        """Mirrors may hold credentials, so they reach the fetcher this way and not in a file."""
        variables = {f"GPUWHEEL_MIRROR_{e.upper()}": self.mirrors.get(e, "") for e in ECOSYSTEMS}
        return variables | {"GPUWHEEL_OFFLINE": "1" if self.offline else ""}

    @classmethod
    def from_environment(cls) -> "Network":
        mirrors = {e: os.environ.get(f"GPUWHEEL_MIRROR_{e.upper()}", "") for e in ECOSYSTEMS}
        return cls(
            {e: a for e, a in mirrors.items() if a}, bool(os.environ.get("GPUWHEEL_OFFLINE"))
        )


def without_credentials(text: str) -> str:
    """Hide the passwords and conda tokens of any address in a client's message."""
    return re.sub(r"/t/[^/\s]+/", "/t/***/", re.sub(r"(?<=://)[^/\s]+@", "***@", text))


def public_address(address: str) -> str:
    """One that others can still use. Under ssh, the user is part of it, and no secret."""
    return re.sub(r"^(?!ssh://[^:/@]+@)([\w+]+://)[^/]*@", r"\1", address)
