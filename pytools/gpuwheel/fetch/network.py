"""The settings that govern downloads: mirrors, and whether the build is offline."""

import os
from dataclasses import dataclass, field, replace

from gpuwheel.catalog.lock import ECOSYSTEMS


@dataclass(frozen=True)
class Network:
    #: Ecosystem -> address. Without one, the ecosystem's own client settings decide.
    mirrors: dict[str, str] = field(default_factory=dict)
    offline: bool = False

    def at(self, addresses: dict[str, str]) -> "Network":
        return replace(self, mirrors=self.mirrors | addresses)

    def to_environment(self) -> dict[str, str]:
        """Return variables for the fetcher, which keep mirrors' credentials out of files."""
        variables = {f"GPUWHEEL_MIRROR_{e.upper()}": self.mirrors.get(e, "") for e in ECOSYSTEMS}
        return variables | {"GPUWHEEL_OFFLINE": "1" if self.offline else ""}

    @classmethod
    def from_environment(cls) -> "Network":
        mirrors = {e: os.environ.get(f"GPUWHEEL_MIRROR_{e.upper()}", "") for e in ECOSYSTEMS}
        return cls(
            {e: a for e, a in mirrors.items() if a}, bool(os.environ.get("GPUWHEEL_OFFLINE"))
        )
