"""Get a project of either kind ready to fetch or to build, and build it, one row after another.

The architectures and variables of a row are flags of a whole run of Bazel.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from gpuwheel.bazel.events import INSPECTIONS, round_group
from gpuwheel.common.errors import GpuwheelError
from gpuwheel.common.paths import scratch_dir
from gpuwheel.project.build import Outcome, build, delivered
from gpuwheel.project.cell import Cell
from gpuwheel.project.compile_commands import write_compile_commands
from gpuwheel.project.deliver import staged
from gpuwheel.project.existing import prepare
from gpuwheel.project.plan import NoCellError, Plan
from gpuwheel.project.project import Plans, Project
from gpuwheel.project.recording.live_output import live_output
from gpuwheel.project.recording.rounds import record, record_deps
from gpuwheel.project.recording.store import Recordings, with_recordings
from gpuwheel.project.row_plans import as_a_union, plan_rows
from gpuwheel.project.runs import RoundOutput, Runs
from gpuwheel.project.wheel_targets import find_wheels

Announce = Callable[[Plan, Project], None]


def foresee(runs: Runs, patterns: Sequence[str]) -> Plans:
    """Plan with no toolchain. For a project with no BUILD file, that is only a guess."""
    project, rows = runs.project, runs.project.rows()
    if project.source:
        return plan_rows(rows, lambda row: prepare.plan_for(row, prepare.guess(row)))
    # A query without them would make Bazel analyse every recorded compile again.
    bazel = with_recordings(runs.bazel, rows[0])
    targets = find_wheels(bazel, patterns, project.settings.out)
    builds_itself = any(target.projects_to_record or target.from_source for target in targets)
    if any(row.settings.row_env for row in rows) and not builds_itself:
        project.store.report("warning: the `env` of a row has an effect only on a source_wheel.")
    return as_a_union(plan_rows(rows, lambda row: row.plan_targets(targets)))


def dry_run(runs: Runs, patterns: Sequence[str]) -> Plans:
    """Foresee the plans, and check even guessed rows against each other where that is safe."""
    plans = foresee(runs, patterns)
    # Rows that differ only in torch would seem to be one, if the build needs torch after all.
    lacks_torch = any(row.settings.torch and not c.torch for row, p in plans for c in p.cells)
    return as_a_union(plans) if runs.project.source and not lacks_torch else plans


def _inspected(runs: Runs, plans: Plans, keep_going: bool = False) -> Plans:
    """Correct the guesses about a project with no BUILD file, and lock what each row requires."""

    def inspect(row: Project) -> Plan:
        try:
            return prepare.prepare(_runs_of(runs, row), INSPECTIONS).plan
        except GpuwheelError as error:
            if isinstance(error, NoCellError) or not keep_going:
                raise
            return prepare.plan_for(row, prepare.guess(row))  # Its build then fails alike.

    if not runs.project.source:
        return plans
    return as_a_union(plan_rows([row for row, _ in plans], inspect))


def _runs_of(runs: Runs, row: Project) -> Runs:
    return runs if row.settings is runs.project.settings else runs.for_project(row)


def fetch(runs: Runs, patterns: Sequence[str], announce: Announce) -> list[Cell]:
    plans = _inspected(runs, foresee(runs, patterns))
    for row, plan in plans:
        announce(plan, row)
        own = _runs_of(runs, row)
        if plan.cells:
            # A later row may have written the project's rule again.
            is_stale = row.source and len(plans) > 1
            own.fetch(prepare.prepare(own, INSPECTIONS).plan if is_stale else plan)
    return [cell for _, plan in plans for cell in plan.cells]


def plan_and_build(
    runs: Runs, patterns: Sequence[str], announce: Announce, verbose: bool, compile_commands: bool
) -> tuple[Plans, Outcome]:
    settings, plans = runs.project.settings, foresee(runs, patterns)
    # A later row must neither fail for a mistake after hours, nor change an earlier row's lock.
    plans = _inspected(runs, plans, settings.keep_going) if len(plans) > 1 else plans
    outcome = Outcome()
    with scratch_dir() as staging:
        for number, (row, plan) in enumerate(plans):
            if not plan.cells:
                announce(plan, row)
                continue
            plan, own = _build_row(_runs_of(runs, row), plan, announce, verbose, compile_commands)
            plans[number], compile_commands = (row, plan), False
            kept = staged(own.built, staging) if plans[number + 1 :] else own.built
            outcome = outcome.followed_by(replace(own, built=kept))
            if own.error and not settings.keep_going:
                break
        return plans, delivered(outcome, settings)


def _build_row(
    runs: Runs, plan: Plan, announce: Announce, verbose: bool, compile_commands: bool
) -> tuple[Plan, Outcome]:
    first = list[RoundOutput]()
    with own_builds(runs, plan, verbose) as recordings:
        try:
            if runs.project.source:
                prepared = prepare.prepare(runs, round_group(0, 0) if recordings else INSPECTIONS)
                plan, first = prepared.plan, prepared.found
            announce(plan, runs.project)
            if compile_commands:  # First, since it is most wanted while the sources do not compile.
                if recordings and any(cell.target.has_built_torch for cell in plan.cells):
                    record_deps(runs, plan, recordings)  # They name that torch's headers.
                write_compile_commands(runs, plan, first)
            if recordings:
                record(runs, plan, recordings, first)
                recordings.finish()
        except GpuwheelError as error:
            settings = runs.project.settings
            if not (runs.failed or (settings.row and settings.keep_going)):
                raise
            plan = runs.failed or plan
            return plan, Outcome(failed=plan.cells, counts=runs.counts, error=error)
        return plan, build(runs, plan)


@contextmanager
def own_builds(runs: Runs, plan: Plan, verbose: bool) -> Iterator[Recordings | None]:
    """Set Bazel up for the projects that build themselves. Yield their recordings, if any."""
    project, targets = runs.project, [cell.target for cell in plan.cells]
    home = project.home
    has_records = any(target.projects_to_record for target in targets)
    recordings = None
    with ExitStack() as stack:
        # Bazel analyses everything again when a flag changes, so other projects get neither.
        if has_records or any(target.from_source for target in targets):
            flags = [f"jobs={project.settings.jobs or 0}"]
            if verbose:
                home.mkdir(parents=True, exist_ok=True)
                stack.enter_context(live_output(home / "output"))
                flags.append(f"live_output={home / 'output'}")
            runs.flags = [*(f"--@gpuwheel//toolchains/source:{f}" for f in flags), *runs.flags]
        if has_records and project.settings.way != "general":
            recordings = Recordings(project)
            runs.bazel = with_recordings(runs.bazel, project)
        yield recordings
