"""One wheel target, config, Python, torch and platform of a build."""

from dataclasses import dataclass

from gpuwheel.actions.wheel.manifest import Bundle
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import config_for_bundled_torch
from gpuwheel.catalog.config import Config
from gpuwheel.catalog.python import Python
from gpuwheel.catalog.upstream import UpstreamWheel
from gpuwheel.common.platforms import HOST, suffix_for


@dataclass(frozen=True)
class Cell:
    target: WheelTarget
    config: str
    python: Python
    torch: str | None
    #: The wheel that it repacks.
    prebuilt: UpstreamWheel | None = None
    platform: str = HOST

    @property
    def pure(self) -> bool:
        return not self.target.has_extensions and (not self.prebuilt or self.prebuilt.pure)

    @property
    def abi_tag(self) -> str:
        if not self.target.has_extensions:
            return self.prebuilt.abi_tag if self.prebuilt else "none"
        stable = self.target.abi3 <= set(self.python.abi3) and not self.prebuilt
        return "abi3" if stable else self.python.abi_tag

    @property
    def one_python(self) -> bool:
        """Whether no other Python has the same wheel."""
        return self.abi_tag == self.python.abi_tag

    @property
    def only_torch(self) -> str | None:
        """The one torch that its wheel is for, unless that serves many."""
        return None if self.target.stable_torch else self.torch

    def torch_config(self, catalog: Catalog) -> Config:
        """Return the config that its torch is for."""
        config = catalog.configs[self.config]
        name = config_for_bundled_torch(config) if self.target.is_bundle else config.name
        return catalog.configs[name]

    def is_of(self, bundle: Bundle) -> bool:
        """Return whether the bundle is this cell's. Under a `select`, it may lack the torch."""
        same = (bundle.target, bundle.config, bundle.python)
        ours = (self.target.label, self.config, self.python.name)
        return same == ours and bundle.torch in (None, self.torch)

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        platform = suffix_for(self.platform)
        return f"{self.target.label} ({self.config}, Python {self.python.name}{torch}{platform})"
