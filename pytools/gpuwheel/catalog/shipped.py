"""The builds of torch that PyTorch published, from `[shipped]` of toolchains/torch/sdks.toml."""

from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from gpuwheel.common.platforms import HOST

_INDEXES = "https://download.pytorch.org/whl"


@dataclass(frozen=True)
class ShippedBuild:
    #: As in its local version, like cu126 or rocm6.2.4.
    label: str
    cxx11_abi: bool
    #: A runtime's package -> the version that the build requires, as far as that is known.
    pins: dict[str, str]

    @property
    def index(self) -> str:
        return f"{_INDEXES}/{self.label}"


@dataclass(frozen=True)
class Shipped:
    #: A minor release, like 2.6 -> its builds.
    builds: dict[str, list[ShippedBuild]]

    @classmethod
    def parse(cls, table: dict[str, Any], platform: str) -> "Shipped":
        def builds(entry: dict[str, Any]) -> list[ShippedBuild]:
            if platform != HOST:
                return [ShippedBuild(label, True, {}) for label in entry.get(platform, [])]
            return [
                ShippedBuild(label, abi == "new-abi", entry.get("pins", {}))
                for abi in ("old-abi", "new-abi")
                for label in entry.get(abi, [])
            ]

        return cls({minor: builds(entry) for minor, entry in table.items()})

    def of(self, release: str) -> list[ShippedBuild]:
        """Return the builds of a release like 2.6.0, or none if the table does not go that far."""
        version = Version(release)
        return self.builds.get(f"{version.major}.{version.minor}", [])

    def find(self, release: str, label: str) -> ShippedBuild | None:
        """Return a release's build for a platform. rocm6.2 finds rocm6.2.4."""
        fitting = (each for each in self.of(release) if f"{each.label}.".startswith(f"{label}."))
        return next(fitting, None)
