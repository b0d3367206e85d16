"""Refuse, before a build, wheels that would collide or could not be installed."""

from collections.abc import Sequence

from gpuwheel.actions.wheel.built_torch import NEEDS_A_LABEL
from gpuwheel.actions.wheel.core_metadata import check_installable, parse_metadata
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.actions.wheel.versioning import Versioning
from gpuwheel.common.errors import UsageError
from gpuwheel.project.cell import Cell


def check_projects(cells: Sequence[Cell], local_version: str) -> None:
    """Refuse wheels that pip could not install, and different wheels that would share a name."""
    if not local_version and any(cell.target.has_built_torch for cell in cells):
        raise UsageError(NEEDS_A_LABEL)
    cells = [cell for cell in cells if not cell.target.is_bundle]
    projects = {
        target: read_project(target.pyproject, target.version, target.version_file, files=None)
        for target in dict.fromkeys(cell.target for cell in cells)
        if target.pyproject
    }
    metadata = {
        target: parse_metadata(bytes(project.as_rfc822())) for target, project in projects.items()
    }
    versioning = Versioning(local_version)
    by_name: dict[tuple[object, ...], Cell] = {}
    for cell in cells:
        target, project = cell.target, projects.get(cell.target)
        if project and not cell.pure:
            check_installable(metadata[target], cell.python.name, cell.torch)
        name = (
            (project.canonical_name, project.version) if project else target.label,
            cell.abi_tag,
            None if cell.pure else cell.platform,
            *versioning.label_parts(None if cell.pure else cell.config, cell.only_torch, "commit"),
        )
        first = by_name.setdefault(name, cell)
        if not (build_of(first) == build_of(cell) or (cell.pure and first.target == target)):
            raise UsageError(
                f"{first} and {cell} would give different wheels with one file name.\n"
                f"  {_hint_for_collision(first, cell, local_version)}"
            )


def build_of(cell: Cell) -> tuple[object, ...]:
    """Return what tells the cell's wheel from another's. One wheel may serve several cells."""
    python = cell.python if cell.one_python else None
    return cell.target, cell.config, cell.platform, python, cell.only_torch, cell.prebuilt


def _hint_for_collision(first: Cell, second: Cell, local_version: str) -> str:
    if first.config != second.config and "{config}" not in local_version:
        return "Put {config} into the local version: --local-version='{config}'."
    if first.only_torch != second.only_torch and "{torch}" not in local_version:
        return "Put torch into the local version: --local-version='{config}.torch{torch}'."
    return "Build only one of them, or each into an --out folder of its own."
