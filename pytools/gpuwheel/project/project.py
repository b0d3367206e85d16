"""A project, opened for one command."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gpuwheel.bazel import host
from gpuwheel.bazel.git import read_git
from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Report
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.store import Store
from gpuwheel.project.axes import Axes, bazel_flags
from gpuwheel.project.cache import use_cache
from gpuwheel.project.existing.generate import Additions
from gpuwheel.project.existing.source import ExistingProject, home_of
from gpuwheel.project.matrix import NotInMatrix, rows_of
from gpuwheel.project.plan import Plan, make_plan, supported_configs
from gpuwheel.project.settings.load import Flags, load_settings
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.workspace import existing_project, find_targets, own_workspace


def claim_host() -> None:
    """Refuse a host that cannot build, and keep its cache for this command."""
    host.check_host()
    use_cache(cache_dir())


@dataclass(frozen=True)
class Project:
    workspace: Path
    settings: Settings
    store: Store
    #: For a project with no BUILD file, whose workspace is in the cache.
    source: ExistingProject | None = None
    #: For a wheelhouse: the user's project, and what that adds to the package in `source`.
    owner: Path | None = None
    additions: Additions | None = None

    @classmethod
    def open(
        cls, workspace: Path, flags: Flags, report: Report, is_archive: bool = False
    ) -> "Project":
        settings = load_settings(workspace, os.environ, flags, is_archive)
        # An option also replaces a row's variable, and those do reach the rules.
        in_rows = {f"env.{name}" for row in settings.matrix for name in row.get("env", {})}
        unused = {
            k: v for k, v in settings.env.items() if f"env.{k}" not in in_rows & settings.asked
        }
        for name in replace(settings, env=unused).for_existing_projects:
            report(f"warning: `{name}` has no effect on a project with a BUILD file.")
        return cls(workspace, settings, Store(Catalog.load(workspace), settings.network, report))

    @classmethod
    def open_existing(cls, source: ExistingProject, flags: Flags, report: Report) -> "Project":
        settings = load_settings(source.folder, os.environ, flags, is_archive=source.is_archive)
        catalog = Catalog.load(source.folder, source.workspace / "pytools.lock")
        source.workspace.mkdir(parents=True, exist_ok=True)
        return cls(source.workspace, settings, Store(catalog, settings.network, report), source)

    @classmethod
    def find(
        cls, arguments: Sequence[str], flags: Flags, report: Report, any_folder: bool = False
    ) -> tuple["Project", list[str]]:
        """Return the project that the command line means, and its target patterns."""
        claim_host()
        if given := existing_project(arguments, any_folder):
            source = ExistingProject.open(given)
            # An sdist may be that of a gpuwheel project.
            if own_workspace(source.folder) != source.folder:
                return cls.open_existing(source, flags, report), []
            arguments = [str(source.folder)]
        workspace, patterns = find_targets(arguments, any_folder)
        return cls.open(workspace, flags, report, is_archive=bool(given)), patterns

    @property
    def catalog(self) -> Catalog:
        return self.store.catalog

    @property
    def folder(self) -> Path:
        """Where the user's files are."""
        return self.source.folder if self.source else self.workspace

    @property
    def given(self) -> Path:
        """The folder or the archive that the user means."""
        return self.source.given if self.source else self.owner or self.workspace

    @property
    def package(self) -> str:
        """The Bazel package of the rule that is written for `source`."""
        folder = self.source.workspace if self.source else self.workspace
        return "/".join(folder.relative_to(self.workspace).parts)

    @property
    def home(self) -> Path:
        """The project's folder in the cache."""
        return self.workspace.parent if self.owner else home_of(self.given)

    @property
    def own_lock(self) -> Path:
        """Where `pytools lock` writes. An sdist has no place for one but the cache."""
        is_sdist = self.source and self.source.is_archive and not self.owner
        return self.cached_lock if is_sdist else self.catalog.project_lock

    @property
    def cached_lock(self) -> Path:
        """Where a build of a project with no BUILD file locks its build requirements."""
        assert self.catalog.cached_lock
        return self.catalog.cached_lock

    def rows(self) -> "list[Project]":
        """Return the project with the settings of each selected row, or with no matrix, itself."""
        rows = rows_of(self.settings, self.catalog)
        return [replace(self, settings=row) for row in rows] if self.settings.matrix else [self]

    def rows_to_lock(self) -> "list[Project]":
        """Return the selected rows, or else just what the options name, as for pip's torch."""
        try:
            return self.rows()
        except NotInMatrix:
            return [replace(self, settings=replace(self.settings, matrix=()))]

    def reloaded(self) -> "Project":
        """Return the project with its catalog read again, after a lock has changed."""
        catalog = Catalog.load(self.catalog.project, self.catalog.cached_lock)
        return replace(self, store=replace(self.store, catalog=catalog))

    def lock(self) -> AbstractContextManager[None]:
        """Lock the project, so that no other command changes outputs before they are copied."""
        name = hashlib.sha256(os.fsencode(self.workspace)).hexdigest()
        waiting = partial(self.store.report, "waiting for another command in this project")
        return locked(cache_dir() / "queries" / f"{name}.lock", waiting)

    def axes(self, default_configs: Sequence[str] = ()) -> Axes:
        return Axes.parse(self.settings, self.catalog, os.environ, default_configs)

    def bazel(self) -> Bazel:
        """Set up Bazel with the settings as its defaults, refusing bad ones before a download."""
        flags = bazel_flags(self.axes(), self.settings)
        # Nothing tells us what sandbox a remote executor's workers can make.
        if host.has_user_namespaces() and not self.settings.remote.executor:
            flags.append(host.FULL_SANDBOX_BUILD_FLAG)
        bazel = Bazel.set_up(self.workspace, self.store, flags, self.settings.remote)
        out = {"GPUWHEEL_OUT": str(self.settings.out.resolve())}
        bazel = replace(bazel, environment=bazel.environment | out)
        if host.has_user_namespaces():
            return bazel
        return replace(bazel, command=(*bazel.command, host.WEAK_SANDBOX_STARTUP_FLAG))

    def plan_targets(self, targets: Sequence[WheelTarget]) -> Plan:
        if self.settings.uses_git:
            read_git(self.catalog.project)  # The rules would refuse too, but below a traceback.
        defaults = [supported_configs(target, self.catalog)[0] for target in targets]
        return make_plan(targets, self.axes(defaults), self.settings, self.catalog)


#: Each project of a command, with its plan. A wheelhouse has several, and so has a matrix.
Plans = list[tuple[Project, Plan]]
