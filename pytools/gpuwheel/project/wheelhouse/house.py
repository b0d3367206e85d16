"""A list of packages with the user's project, which has their settings and their lock."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Report
from gpuwheel.common.errors import UsageError
from gpuwheel.fetch.store import Store
from gpuwheel.project.existing.generate import write_module
from gpuwheel.project.existing.source import ExistingProject, home_of
from gpuwheel.project.project import Project, claim_host
from gpuwheel.project.settings.load import Flags, load_settings
from gpuwheel.project.settings.packages import PackageTable, read_packages
from gpuwheel.project.wheelhouse.listed import Listed, parse_argument, read_requirements
from gpuwheel.project.workspace import existing_project, no_such_path


@dataclass(frozen=True)
class Wheelhouse:
    #: The user's project, with the one workspace in the cache that all the packages share.
    project: Project
    listed: list[Listed]
    tables: dict[str, PackageTable]
    flags: Flags

    @classmethod
    def find(
        cls, arguments: Sequence[str], files: Sequence[Path], flags: Flags, report: Report
    ) -> "Wheelhouse | None":
        """Return the wheelhouse that the command line means, or None if it means one project."""
        named = {argument: parse_argument(argument) for argument in arguments}
        paths = {
            a: Path(a).resolve() for a in arguments or ([] if files else ["."]) if not named.get(a)
        }
        plain = [path for path in paths.values() if _is_a_plain_project(path)]
        beside = [file.resolve().parent for file in files[:1]]
        folder = next((f for f in beside if (f / "pyproject.toml").is_file()), Path.cwd())
        if not (files or any(named.values()) or (plain and len(paths) > 1)):
            if not (plain and (with_table := _project_with_a_table_for(plain[0]))):
                return None
            folder = with_table
        listed = [named.get(a) or _listed_path(a, paths[a]) for a in named or paths]
        listed += [each for file in files for each in read_requirements(file)]
        if not listed:
            raise UsageError(f"{files[0]} lists no package.")
        project = _open(folder.resolve(), flags, report)
        tables = read_packages(project.given)
        for table in tables.values():
            table.own(project.catalog, "")  # This refuses unknown keys.
        return cls(project, list(dict.fromkeys(listed)), tables, flags)


def find_work(
    arguments: Sequence[str],
    files: Sequence[Path],
    flags: Flags,
    report: Report,
    any_folder: bool = False,
) -> tuple[Wheelhouse | None, Project, list[str]]:
    """Return the wheelhouse if the command line means one, the project, and its target patterns."""
    claim_host()
    if house := Wheelhouse.find(arguments, files, flags, report):
        return house, house.project, []
    return None, *Project.find(arguments, flags, report, any_folder)


def _is_a_plain_project(path: Path) -> bool:
    """Return whether it is an sdist, or a project's folder that has no rules of ours."""
    return path.exists() and existing_project([str(path)], any_folder=False) == path


def _listed_path(argument: str, path: Path) -> Listed:
    if not os.path.exists(argument) and ":" not in argument:
        raise no_such_path(argument)
    if not _is_a_plain_project(path):
        raise UsageError(
            f"{argument} cannot be built beside other packages, since it is neither an sdist nor "
            "a folder with just a setup.py or pyproject.toml. Build it on its own."
        )
    return Listed(path)


def _project_with_a_table_for(path: Path) -> Path | None:
    """Return the package's own folder or the current one, if that has settings for it."""
    for folder in filter(Path.is_dir, (path, Path.cwd())):
        # The current folder may have nothing to do with the package, and its file be damaged.
        file = folder / "pyproject.toml"
        text = file.read_bytes() if file.is_file() else b""
        tables = read_packages(folder) if b"pytools" in text and b"packages" in text else {}
        source = ExistingProject.open(path) if tables else None
        # If only its build can tell its name, any table may be its own.
        if source and (not source.declared_name or source.name in tables):
            return folder
    return None


def _open(folder: Path, flags: Flags, report: Report) -> Project:
    settings = load_settings(folder, os.environ, flags)
    workspace = home_of(folder) / "wheelhouse/workspace"
    write_module(workspace)
    store = Store(Catalog.load(folder, workspace / "pytools.lock"), settings.network, report)
    return Project(workspace, settings, store, owner=folder)
