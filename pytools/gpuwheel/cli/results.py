"""Print a build's plan and outcome, as text or JSON. An outcome of None is a dry run."""

import json
from typing import TYPE_CHECKING

import click

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import is_shipped, needs_pytorchs_index
from gpuwheel.catalog.config import Config
from gpuwheel.cli import summary
from gpuwheel.cli.options import JSON_FORMAT, report
from gpuwheel.common.platforms import suffix_for
from gpuwheel.common.words import counted
from gpuwheel.project.build import Outcome
from gpuwheel.project.cell import Cell
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Plans, Project

if TYPE_CHECKING:
    from gpuwheel.project.testing import TestedCell


def report_plan(plan: Plan, project: Project, is_a_guess: bool = False) -> None:
    for cell, reason in plan.skipped.items():
        report(f"skipped {cell}: {reason}")
    settings = project.settings
    configs = [project.catalog.configs[name] for name in plan.archs]
    unused = [w for w in settings.arch if not any(w.lower() in c.spellings for c in configs)]
    if unused and plan.archs and not settings.arch_is_default:
        report(
            f"warning: no wheel will hold code for {', '.join(unused)}, since this build is for "
            f"{', '.join(plan.archs)}. Choose the SDK with --config."
        )
    catalog = project.catalog
    builds = [(c.platform, c.torch_config(catalog).name, c.torch) for c in plan.cells if c.torch]
    for platform, name, torch in dict.fromkeys(builds):
        _report_torch(catalog.on(platform), catalog.configs[name], torch)
    # In a wheelhouse, the others may use it.
    is_alone = not (is_a_guess or project.owner)
    cells = [*plan.cells, *plan.skipped]
    if is_alone and settings.torch and not any(cell.target.uses_torch for cell in cells):
        report("warning: --torch has no effect, since no wheel of this build uses torch.")


def report_dry_run(plans: Plans) -> None:
    for project, plan in plans:
        report_plan(plan, project, is_a_guess=bool(project.source))
    if any(project.source for project, _ in plans):
        report(
            "note: --dry-run does not run the project's build, which alone shows whether it is "
            "pure, whether it uses torch, and whether it names its own architectures."
        )


def report_start(plan: Plan, project: Project) -> None:
    report_plan(plan, project)
    if plan.cells:
        first, *others = plan.cells
        more = f" and {counted(len(others), 'more cell')}" if others else ""
        report(f"building {first}{more}")


def print_table(plans: Plans, outcome: Outcome | None, seconds: float, as_json: bool) -> None:
    if outcome:
        summary.print_wheels(outcome, seconds, rows_to_stdout=not as_json)
    elif not as_json:
        for cell, archs in _cells_with_archs(plans):
            click.echo(f"{cell}  {' '.join(archs)}".rstrip())


def _cells_with_archs(plans: Plans) -> list[tuple[Cell, list[str]]]:
    return [(cell, plan.archs[cell.config]) for _, plan in plans for cell in plan.cells]


def print_json(
    plans: Plans, outcome: Outcome | None, seconds: float, tested: "list[TestedCell] | None" = None
) -> None:
    if outcome is None:
        outcome = Outcome()
        wheels = [
            {"path": None, "sha256": None, **_cell(cell), "archs": archs}
            for cell, archs in _cells_with_archs(plans)
        ]
    else:
        wheels = [
            {
                "path": str(delivered.path),
                "sha256": delivered.sha256,
                "target": delivered.wheel.target,
                "config": delivered.wheel.config,
                "python": delivered.wheel.python,
                "torch": delivered.wheel.torch,
                "platform": delivered.wheel.platform,
                "archs": delivered.wheel.archs,
            }
            for delivered in outcome.every_wheel
        ]
    result: dict[str, object] = {
        "format": JSON_FORMAT,
        "wheels": wheels,
        "bundles": [
            {"path": str(each.path)}
            | {key: getattr(each.bundle, key) for key in ("target", "config", "python", "torch")}
            for each in outcome.bundles
        ],
        "failed": [
            _cell(cell) | ({"reason": outcome.reasons[cell]} if cell in outcome.reasons else {})
            for cell in outcome.failed
        ],
        "skipped": [
            _cell(cell) | {"reason": reason}
            for _, plan in plans
            for cell, reason in plan.skipped.items()
        ],
        "compiles": outcome.counts.compiles,
        "cache_hits": outcome.counts.cache_hits,
        "seconds": round(seconds, 1),
    }
    if tested is not None:
        result["tests"] = [
            {"path": str(each.path)}
            | _cell(each.cell)
            | {"status": each.result.status, "detail": each.result.detail}
            for each in tested
        ]
    click.echo(json.dumps(result, indent=2))


def _cell(cell: Cell) -> dict[str, str | None]:
    return {
        "target": cell.target.label,
        "config": cell.config,
        "python": cell.python.name,
        "torch": cell.torch,
        "platform": cell.platform,
    }


def _report_torch(catalog: Catalog, config: Config, torch: str) -> None:
    shipped, on = catalog.shipped.find(torch, config.usual_label), suffix_for(catalog.platform)
    if not is_shipped(catalog, config, torch):
        others = ", ".join(each.label for each in catalog.shipped.of(torch))
        report(
            f"warning: PyTorch shipped torch {torch}{on} for {others}, and not for {config.name}."
            if others
            else f"warning: gpuwheel does not know whether PyTorch shipped torch {torch} for "
            f"{config.name}{on}, or with which string ABI."
        )
    if needs_pytorchs_index(catalog, config, torch):
        where = f" Their users need the torch of {shipped.index}." if shipped else ""
        report(
            f"note: PyPI's torch {torch} stands in for the one for {config.name}{on}. These wheels "
            f"have not been loaded against that.{where}"
        )
