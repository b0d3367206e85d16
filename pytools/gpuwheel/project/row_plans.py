"""Plan each row of a matrix, and check the rows against each other."""

from collections.abc import Callable
from dataclasses import replace

from gpuwheel.common.errors import UsageError
from gpuwheel.common.limits import check_cells
from gpuwheel.project.cell import Cell
from gpuwheel.project.plan import NoCellError, Plan
from gpuwheel.project.project import Plans, Project
from gpuwheel.project.wheel_names import check_projects


def plan_rows(rows: list[Project], plan: Callable[[Project], Plan]) -> Plans:
    """Plan the rows. Some may have no cell that can exist, but not all."""
    plans = []
    for row in rows:
        try:
            plans.append((row, plan(row)))
        except NoCellError as error:
            plans.append((row, Plan([], error.skipped, {}, row.axes())))
    if not any(each.cells for _, each in plans):
        raise NoCellError({cell: why for _, each in plans for cell, why in each.skipped.items()})
    return plans


def as_a_union(plans: Plans) -> Plans:
    """Leave each cell only in the first row that has it. Refuse rows that give one wheel twice."""
    if len(plans) == 1:
        return plans
    first: dict[Cell, tuple[Project, Plan]] = {}
    union: Plans = []
    for row, plan in plans:
        new = [cell for cell in plan.cells if not any(cell in each.cells for _, each in union)]
        for cell in plan.cells:
            other, theirs = first.setdefault(replace(cell, torch=cell.only_torch), (row, plan))
            if theirs is not plan:
                _check_alike(cell, cell in theirs.cells, (other, theirs), (row, plan))
        union.append((row, replace(plan, cells=new)))
    cells = [cell for _, plan in union for cell in plan.cells]
    check_cells(len(cells))
    label = plans[0][0].settings.local_version if all(p.has_label for _, p in plans) else ""
    check_projects([cell for cell in cells if not cell.target.is_bundle], label)
    return union


def _check_alike(cell: Cell, is_in_both: bool, *both: tuple[Project, Plan]) -> None:
    rows = " and ".join(str(row.settings.row) for row, _ in both)
    if not is_in_both:
        raise UsageError(
            f"rows {rows} of the matrix would each build the one wheel that serves every torch "
            f"for {cell}.\n  List its releases of torch in one row."
        )
    one, other = [(plan.archs[cell.config], row.settings.row_env) for row, plan in both]
    if one != other:
        raise UsageError(
            f"rows {rows} of the matrix both have {cell}, with another `arch` or `env`.\n"
            "  Its wheel has one name, so leave it in only one of them."
        )
