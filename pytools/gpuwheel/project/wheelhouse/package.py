"""Get the source of each listed package, and open it as a project for each of its configs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from gpuwheel.actions.pep517.requirements import applying
from gpuwheel.actions.pep517.tree import PROJECT_FILES
from gpuwheel.catalog.locations import SDIST, Location
from gpuwheel.catalog.lock import read_lock
from gpuwheel.common.errors import UsageError
from gpuwheel.common.platforms import HOST
from gpuwheel.project import names
from gpuwheel.project.existing.generate import label_in
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.matrix import rows_of
from gpuwheel.project.project import Project
from gpuwheel.project.settings.load import pytools_table, with_project
from gpuwheel.project.settings.model import SETTINGS, Settings
from gpuwheel.project.settings.packages import package_settings
from gpuwheel.project.wheelhouse.additions import write_additions
from gpuwheel.project.wheelhouse.house import Wheelhouse
from gpuwheel.project.wheelhouse.listed import Listed
from gpuwheel.project.wheelhouse.pins import Pinned, Pinner
from gpuwheel.project.workspace import own_workspace


@dataclass(frozen=True)
class ListedPackage:
    house: Wheelhouse
    name: str
    marker: str = ""
    #: None if it could not be had.
    source: ExistingProject | None = None
    #: None for a path.
    pinned: Pinned | None = None

    @classmethod
    def named(cls, house: Wheelhouse, listed: Listed) -> "ListedPackage":
        """Return the package with no source yet, and a name that may be only a guess."""
        return cls(house, listed.name or listed.origin.name, listed.marker)

    def with_source(self, listed: Listed, pinner: Pinner) -> "ListedPackage":
        pinned = pinner.get(listed.origin) if isinstance(listed.origin, Location) else None
        source = ExistingProject.open(pinned.path if pinned else Path(str(listed.origin)))
        folder = (source.folder / listed.subdirectory).resolve()
        is_a_project = any((folder / name).is_file() for name in PROJECT_FILES)
        if not (is_a_project and folder.is_relative_to(source.folder.resolve())):
            place = f" in {listed.subdirectory}" if listed.subdirectory else ""
            raise UsageError(
                f"{self.name} has no pyproject.toml or setup.py{place}. If its project is in "
                "another folder, add #subdirectory=FOLDER to its address."
            )
        if own_workspace(folder) == folder:
            raise UsageError(
                f"{self.name} has rules of its own, so it cannot be built beside other packages.\n"
                f"  Run `pytools build {source.given}`."
            )
        source = ExistingProject(source.given if source.is_archive else folder, folder)
        return replace(self, name=listed.name or source.name, source=source, pinned=pinned)

    @property
    def is_the_users_project(self) -> bool:
        return bool(self.source and self.source.given == self.house.project.given)

    def settings(self, config: str = "") -> Settings:
        """Return its settings under a config."""
        house, settings = self.house, Settings()
        if self.source:
            settings = with_project(settings, self.source.folder, is_archive=True)
        settings = with_project(settings, house.project.given)
        catalog, table = house.project.catalog, house.tables.get(self.name)
        tables = table.own(catalog, config) if table else []
        settings = package_settings(settings, tables, os.environ, house.flags, catalog)
        if not self.is_the_users_project:  # git answers for that alone.
            settings = replace(settings, version_tag="")
        return settings

    def rows(self) -> list[Settings]:
        """Return its settings for each config and row, less what its marker rules out."""
        catalog = self.house.project.catalog
        configs = [c for row in rows_of(self.settings(), catalog) for c in self._configs(row)]
        return [
            part
            for config in dict.fromkeys(configs)
            for row in rows_of(self.settings(config), catalog)
            if config in self._configs(row)
            for part in self._allowed(replace(row, config=(config,)))
        ]

    def _allowed(self, row: Settings) -> Iterator[Settings]:
        """Yield what its marker leaves of a row, for each platform if that may tell them apart."""
        is_split = "platform_machine" in self.marker and row.platform
        words = row.python or (names.running_python(),)
        for platforms in [(each,) for each in row.platform] if is_split else [row.platform]:
            if pythons := tuple(w for w in words if self._is_for(w, (*platforms, HOST)[0])):
                yield replace(row, python=pythons, platform=platforms)

    def _configs(self, settings: Settings) -> list[str]:
        catalog = self.house.project.catalog
        named = [names.config_name(word, catalog) for word in settings.config]
        return named or list(catalog.configs)[:1]

    def _is_for(self, word: str, platform: str) -> bool:
        python = names.parse_python(word, self.house.project.catalog).name
        try:
            return not self.marker or bool(applying([f"package; {self.marker}"], python, platform))
        except (UsageError, ValueError) as error:
            raise UsageError(
                f"{self.name} has the marker '{self.marker}', which is not valid."
            ) from error

    def warnings(self) -> list[str]:
        """Say what has no effect on it in a wheelhouse, though it would if it were built alone."""
        assert self.source
        shared, folder = self.house.project, self.source.folder
        if self.is_the_users_project:
            lock = read_lock(shared.catalog.project_lock)
            is_stale = any(f" {label_in('')} " in e for e in lock)
            is_locked = any(f" //{self.name}/" in e for e in lock)
            text = f"with a table, {self.name} has other entries in the lock. Run `pytools lock`."
            return [text] if is_stale and not is_locked else []
        unused = ["your project's `version-tag`"] if shared.settings.version_tag else []
        if not (self.pinned or self.source.is_archive):
            keys = pytools_table(folder / "pyproject.toml")
            unused += [f"its `{k}`" for k in keys if not (k in SETTINGS and SETTINGS[k].from_sdist)]
            unused += ["its pytools.lock"] if (folder / "pytools.lock").exists() else []
        return [f"in a list, {self.name} is built without {', '.join(unused)}."] if unused else []

    def meets(self, requirement: Requirement) -> bool:
        """Return whether it may be what another package requires. Few tell their version early."""
        if not (self.pinned and self.pinned.package.build == SDIST):
            return True
        try:
            return requirement.specifier.contains(Version(self.pinned.package.version), True)
        except InvalidVersion:
            return True

    def label(self, config: str) -> str:
        return label_in(f"{self.name}/{config}")

    def project(self, settings: Settings, pinner: Pinner) -> Project:
        """Open it for the one config of these settings, with its downloads at hand."""
        assert self.source
        (config,), shared = settings.config, self.house.project
        if settings.uses_git and not self.is_the_users_project:
            raise UsageError("{git} is the commit of your own project. Leave it out of the label.")
        folder = shared.workspace / self.name / config
        additions = write_additions(self.name, self.pinned, settings, pinner, folder)
        source = replace(self.source, place=folder)
        return replace(shared, settings=settings, source=source, additions=additions).reloaded()
