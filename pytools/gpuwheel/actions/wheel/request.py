"""The request that rules/finish.bzl writes for the finishing step."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.version import Version

from gpuwheel.actions.wheel.built_torch import BuiltTorch, build_name
from gpuwheel.actions.wheel.sbom import Provenance
from gpuwheel.actions.wheel.versioning import Versioning


@dataclass(frozen=True)
class FinishRequest:
    #: The output of py_wheel, of repack.py or of actions/pep517/assemble.py.
    assembled: str
    #: The outputs: a folder for the wheel, and a JSON file about it.
    folder: str
    report: str

    #: None for a wheel that has its metadata.
    pyproject: str | None
    #: The path that [project] would name -> where the file is.
    metadata_files: dict[str, str]
    version: str | None
    version_file: str | None
    versioning: Versioning
    debug: bool
    #: The cell. A pure wheel has none of the three, and an abi3 wheel no Python.
    config: str | None
    python: str | None
    torch: str | None

    platform: str
    #: The `oldest` torch whose stable ABI it must keep to, and the folder of that one's `headers`.
    stable_torch: dict[str, str] | None
    #: The folder with the symbols of its binaries, if those are kept.
    symbols: list[str]
    #: The members that we linked -> the oldest Python of an abi3 one, or else "".
    extensions: dict[str, str]
    #: Globs for the libraries that its requirements provide.
    provided_libraries: list[str]
    #: "2014" is a demand. Otherwise the wheel gets whatever tag it earns.
    manylinux: str
    #: The device code that the binaries must hold, and the SDK that must have compiled it.
    archs: list[str]
    sdk: str | None
    #: Why no device code of that SDK could run beside the cell's torch, if none could.
    runtime_conflict: str | None
    #: See gpuwheel.catalog.config.Config.
    vendor: str
    known_archs: list[str]
    requires: list[str]
    runtime_libraries: list[str]
    glibc: str
    #: Only for a project's own wheel: the C library that it was linked against.
    sysroot: str | None

    provenance: Provenance
    #: See rules/cell_info.bzl.
    recipe: str
    #: For `BuiltTorch.read`, if it has a `torch`. It then has no locked one.
    built_torch: dict[str, Any] | None
    target: str

    @cached_property
    def own_torch(self) -> BuiltTorch | None:
        return BuiltTorch.read(**self.built_torch) if self.built_torch else None

    @property
    def torch_version(self) -> str | None:
        """That of its torch, whether locked or built."""
        return str(self.own_torch.version) if self.own_torch else self.torch

    @property
    def from_source(self) -> bool:
        return self.sysroot is not None

    @property
    def only_torch(self) -> str | None:
        """The one torch that the wheel is for, unless it serves many."""
        return None if self.stable_torch else self.torch

    def whole_version(self, own: Version) -> Version:
        torch, build = self.only_torch, ""
        if self.own_torch:
            torch, build = self.own_torch.version.public, self.own_torch.build
        elif self.from_source:
            build = build_name(Path(self.assembled), self.recipe, self.provenance)
        return self.versioning.version(own, self.config, torch, self.debug, build)

    def as_pure(self) -> "FinishRequest":
        cell = replace(self, config=None, python=None, torch=None, built_torch=None)
        return replace(cell, archs=[], known_archs=[], sdk=None)
