"""Build a wheelhouse, or fetch what that needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from packaging.utils import parse_wheel_filename

from gpuwheel.common.errors import GpuwheelError, UsageError
from gpuwheel.project import build as building
from gpuwheel.project.build import Outcome
from gpuwheel.project.cell import Cell
from gpuwheel.project.existing.prepare import Prepared
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.project.recording.rounds import record
from gpuwheel.project.runs import Runs
from gpuwheel.project.wheelhouse.house import Wheelhouse
from gpuwheel.project.wheelhouse.pins import Pinner
from gpuwheel.project.wheelhouse.steps import NeedsPackages, Part, Steps

Plans = list[tuple[Project, Plan]]
Announce = Callable[[Plan, Project], None]


def steps_of(house: Wheelhouse, runs: Runs, verbose: bool = False) -> Steps:
    """Return steps that lock what is new in the cache."""
    return Steps(house, runs, Pinner(house.project, house.project.cached_lock), verbose)


def foresee(house: Wheelhouse, runs: Runs) -> Plans:
    steps = steps_of(house, runs)
    parts = steps.open_parts()
    steps.raise_if_failed()
    return [(part.project, part.plan) for part in parts]


def fetch(house: Wheelhouse, runs: Runs, announce: Announce) -> list[Cell]:
    steps, cells = steps_of(house, runs), []
    for part in filter(lambda part: part.plan.cells, steps.open_parts()):
        with steps.running(part) as (own, recordings):
            plan = steps.prepare(part.package, own, recordings, inspects=True).plan
            announce(plan, own.project)
            own.fetch(plan)
            cells += plan.cells
    steps.raise_if_failed()
    return cells


def build(
    house: Wheelhouse,
    runs: Runs,
    check: Callable[[Project], None],
    announce: Announce,
    verbose: bool,
) -> tuple[Plans, Outcome]:
    """Build and deliver every package. `check` sees each one before any work."""
    steps, settings = steps_of(house, runs, verbose), house.project.settings
    plans: Plans = []
    outcome = Outcome()
    parts = steps.open_parts()
    for part in parts:
        check(part.project)
    try:
        for part, prepared in _prepare_all(steps, parts):
            if not part.plan.cells:
                announce(part.plan, part.project)
                plans.append((part.project, part.plan))
            elif done := _build_part(steps, part, prepared, announce):
                plans.append((part.project, done[0]))
                outcome = replace(outcome, undelivered=outcome.undelivered + done[1].undelivered)
                if settings.keep_going:  # A long list may well be interrupted.
                    building.delivered(done[1], settings)
    except GpuwheelError as error:
        if not error.above:
            raise
    outcome = replace(outcome, failed=list(steps.failed), reasons=steps.failed)
    outcome = replace(outcome, counts=runs.counts, error=steps.error)
    return plans, building.delivered(outcome, settings)


def _prepare_all(steps: Steps, parts: list[Part]) -> list[tuple[Part, Prepared | None]]:
    """Run each build as far as it goes with no compile, to find its faults before hours of those.

    A package that is built against another has to wait.
    """
    ready: list[tuple[Part, Prepared | None]] = []
    for part in parts:
        if not part.plan.cells:
            ready.append((part, None))
            continue
        with steps.running(part) as (runs, recordings):
            prepared = None
            with suppress(NeedsPackages):
                prepared = steps.prepare(part.package, runs, recordings, False, may_compile=False)
            ready.append((part, prepared))
    return ready


def _build_part(
    steps: Steps, part: Part, prepared: Prepared | None, announce: Announce
) -> tuple[Plan, Outcome] | None:
    with steps.running(part) as (runs, recordings):
        prepared = prepared or steps.prepare(part.package, runs, recordings, inspects=False)
        announce(prepared.plan, runs.project)
        if recordings:
            record(runs, prepared.plan, recordings, prepared.found)
            recordings.finish()
        outcome = building.build(runs, prepared.plan)
        _check_name(steps, part, outcome)
        if outcome.error:
            steps.note_failure(part.package, outcome.failed or prepared.plan.cells, outcome.error)
        return prepared.plan, outcome
    return None


def _check_name(steps: Steps, part: Part, outcome: Outcome) -> None:
    """Refuse a wheel that went without its settings, since its files gave another name."""
    for wheel in (wheel for events in outcome.undelivered for wheel in events.wheels):
        name = parse_wheel_filename(wheel.file.name)[0]
        if name != part.package.name and name in steps.house.tables:
            raise UsageError(
                f"{part.package.name} turns out to be {name}, so it has not had the settings of "
                f"that. List it as '{name} @ PATH' or '{name} @ ADDRESS'."
            )
