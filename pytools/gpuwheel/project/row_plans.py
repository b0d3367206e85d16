"""Plan each row of a matrix, and check the rows against each other."""

from collections.abc import Callable
from dataclasses import replace

from packaging.version import Version

from gpuwheel.common.errors import UsageError
from gpuwheel.common.limits import check_cells
from gpuwheel.project.cell import Cell
from gpuwheel.project.plan import NoCellError, NoWheelError, Plan
from gpuwheel.project.project import Plans, Project
from gpuwheel.project.wheel_names import build_of, check_projects


def plan_rows(rows: list[Project], plan: Callable[[Project], Plan]) -> Plans:
    """Plan the rows. Some may have no cell that can exist, but not all."""
    plans, unsupported = [], []
    for row in rows:
        try:
            plans.append((row, plan(row)))
        except NoCellError as error:
            plans.append((row, Plan([], error.skipped, {}, row.axes())))
        except NoWheelError as error:
            unsupported.append(error)
    if not plans:
        raise unsupported[0]
    if not any(each.cells for _, each in plans):
        raise NoCellError({cell: why for _, each in plans for cell, why in each.skipped.items()})
    return plans


def as_a_union(plans: Plans) -> Plans:
    """Leave each cell only in the first row that has it. Refuse rows that give one wheel twice."""
    if len(plans) == 1:
        return plans
    first: dict[object, tuple[Project, Plan]] = {}
    cells: dict[Cell, None] = {}
    union: Plans = []
    for row, plan in plans:
        for cell in plan.cells:
            # The variables of a row are in no output's path, and a bundle is collected last.
            key = cell.target if cell.target.is_bundle else build_of(cell)
            other, theirs = first.setdefault(key, (row, plan))
            if theirs is not plan and (problem := _conflict(cell, (other, theirs), (row, plan))):
                rows = f"{other.settings.row} and {row.settings.row}"
                raise UsageError(f"rows {rows} of the matrix {problem}")
        union.append((row, replace(plan, cells=[c for c in plan.cells if c not in cells])))
        cells |= dict.fromkeys(plan.cells)
    check_cells(len(cells))
    label = plans[0][0].settings.local_version if all(p.has_label for _, p in plans) else ""
    check_projects([cell for cell in cells if not cell.target.is_bundle], label)
    return union


def _conflict(cell: Cell, *both: tuple[Project, Plan]) -> str | None:
    """Return why two rows would not give the same wheel for the cell, if so."""
    one, other = (row.settings.row_env for row, _ in both)
    if cell.target.is_bundle and one != other:
        return (
            f"have another `env` for {cell.target.label}.\n  Build a bundle's rows one at a time."
        )
    if cell.pure or (cell.target.is_bundle and not all(cell in plan.cells for _, plan in both)):
        return None
    if len({_oldest_torch(cell, plan) for _, plan in both}) > 1:
        return (
            f"would each build the one wheel that serves every torch for {cell}.\n"
            "  List its releases of torch in one row."
        )
    if one != other or len({tuple(plan.archs[cell.config]) for _, plan in both}) > 1:
        return (
            f"both have the wheel for {cell}, with another `arch` or `env`.\n"
            "  That wheel has one name, so leave it in only one of them."
        )
    return None


def _oldest_torch(cell: Cell, plan: Plan) -> Version:
    return min(Version(c.torch or "0") for c in plan.cells if build_of(c) == build_of(cell))
