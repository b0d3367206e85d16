"""Build a wheelhouse, or fetch what that needs."""

from collections.abc import Callable
from contextlib import suppress

from packaging.utils import parse_wheel_filename

from gpuwheel.actions.wheel.collect import BuiltWheel, one_for_each_name
from gpuwheel.common.errors import GpuwheelError, UsageError
from gpuwheel.common.paths import scratch_dir
from gpuwheel.project import build as building
from gpuwheel.project.build import Outcome
from gpuwheel.project.cell import Cell
from gpuwheel.project.deliver import deliver, staged
from gpuwheel.project.existing.prepare import Prepared
from gpuwheel.project.plan import Plan
from gpuwheel.project.planning import Announce
from gpuwheel.project.project import Plans, Project
from gpuwheel.project.recording.rounds import record
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import Runs
from gpuwheel.project.wheelhouse.dependencies import NeedsPackages, prepare_package
from gpuwheel.project.wheelhouse.house import Wheelhouse
from gpuwheel.project.wheelhouse.pins import Pinner
from gpuwheel.project.wheelhouse.steps import PackagePart, Steps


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
            plan = prepare_package(steps, part.package, own, recordings, inspects=True).plan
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
    built: list[BuiltWheel] = []
    parts = steps.open_parts()
    for part in parts:
        check(part.project)
    with scratch_dir() as staging:
        try:
            for part, prepared in _prepare_all(steps, parts):
                if not part.plan.cells:
                    announce(part.plan, part.project)
                    plans.append((part.project, part.plan))
                    continue
                with steps.running(part) as (own, recordings):
                    plan, wheels = _build_part(steps, part, own, recordings, prepared, announce)
                    plans.append((part.project, plan))
                    one_for_each_name(built + wheels)
                    built += staged(wheels, staging)
                    if settings.keep_going:  # A long list may well be interrupted.
                        deliver(wheels, settings.out)
        except GpuwheelError as error:
            if not error.above:
                raise
        failed, reasons = list(steps.failed), steps.failed
        outcome = Outcome([], [], failed, runs.counts, steps.error, reasons, built)
        return plans, building.delivered(outcome, settings)


def _prepare_all(
    steps: Steps, parts: list[PackagePart]
) -> list[tuple[PackagePart, Prepared | None]]:
    """Run each build as far as it goes with no compile, to find its faults before hours of those.

    A package that is built against another has to wait.
    """
    ready: list[tuple[PackagePart, Prepared | None]] = []
    for part in parts:
        if not part.plan.cells:
            ready.append((part, None))
            continue
        with steps.running(part) as (runs, recordings):
            prepared = None
            with suppress(NeedsPackages):
                prepared = prepare_package(
                    steps, part.package, runs, recordings, False, may_compile=False
                )
            # Another row may write the package's rule again, or add to its lock.
            ready.append((part, None if part.project.settings.row else prepared))
    return ready


def _build_part(
    steps: Steps,
    part: PackagePart,
    runs: Runs,
    recordings: Recordings | None,
    prepared: Prepared | None,
    announce: Announce,
) -> tuple[Plan, list[BuiltWheel]]:
    prepared = prepared or prepare_package(steps, part.package, runs, recordings, inspects=False)
    announce(prepared.plan, runs.project)
    if recordings:
        record(runs, prepared.plan, recordings, prepared.found)
        recordings.finish()
    outcome = building.build(runs, prepared.plan)
    for name in {parse_wheel_filename(wheel.file.name)[0] for wheel in outcome.built}:
        if name != part.package.name and name in steps.house.tables:
            raise UsageError(
                f"{part.package.name} turns out to be {name}, so it has not had the settings of "
                f"that. List it as '{name} @ PATH' or '{name} @ ADDRESS'."
            )
    if outcome.error:
        steps.note_failure(part.package, outcome.failed or prepared.plan.cells, outcome.error)
    return prepared.plan, outcome.built
