"""A project, opened for one command."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.bazel.git import read_git
from gpuwheel.bazel.launch import Bazel
from gpuwheel.project.axes import Axes, bazel_flags
from gpuwheel.project.plan import Plan, make_plan, supported_configs
from gpuwheel.project.settings import Settings, load_settings
from gpuwheel.project.wheel_targets import find_wheels
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.network import Report
from gpuwheel.sdk.store import Store


@dataclass(frozen=True)
class Project:
    workspace: Path
    settings: Settings
    store: Store

    @classmethod
    def open(cls, workspace: Path, flags: Mapping[str, object], report: Report) -> "Project":
        settings = load_settings(workspace, os.environ, flags)
        return cls(workspace, settings, Store(Catalog.load(workspace), settings.network, report))

    @property
    def catalog(self) -> Catalog:
        return self.store.catalog

    def bazel(self) -> Bazel:
        """Bazel with the settings as its defaults. Bad ones are refused before any download."""
        axes = Axes.parse(self.settings, self.catalog, os.environ)
        flags = bazel_flags(axes, self.settings)
        return Bazel.set_up(self.workspace, self.store, flags, self.settings.remote)

    def plan(self, bazel: Bazel, patterns: Sequence[str]) -> Plan:
        if self.settings.uses_git:
            read_git(self.workspace)  # The rules would refuse too, but below a traceback.
        targets = find_wheels(bazel, patterns, self.settings.out)
        defaults = [supported_configs(target, self.catalog)[0] for target in targets]
        axes = Axes.parse(self.settings, self.catalog, os.environ, defaults)
        return make_plan(targets, axes, self.settings, self.catalog)
