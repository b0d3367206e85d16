"""Get a project of either kind ready to fetch or to build, and build it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from gpuwheel.bazel.events import INSPECTIONS, round_group
from gpuwheel.common.errors import GpuwheelError
from gpuwheel.project.build import Outcome, build, delivered
from gpuwheel.project.compile_commands import write_compile_commands
from gpuwheel.project.existing import prepare
from gpuwheel.project.plan import Plan
from gpuwheel.project.recording.live_output import live_output
from gpuwheel.project.recording.rounds import record
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import RoundOutput, Runs


def foresee(runs: Runs, patterns: Sequence[str]) -> Plan:
    """Plan with no toolchain. For a project with no BUILD file, that is only a guess."""
    project = runs.project
    if project.source:
        return prepare.plan_for(project, prepare.guess(project))
    return project.plan(runs.bazel, patterns)


def plan_fetch(runs: Runs, patterns: Sequence[str]) -> Plan:
    return (
        prepare.prepare(runs, INSPECTIONS).plan if runs.project.source else foresee(runs, patterns)
    )


def plan_and_build(
    runs: Runs,
    patterns: Sequence[str],
    announce: Callable[[Plan], None],
    verbose: bool,
    compile_commands: bool,
) -> tuple[Plan, Outcome]:
    plan, first = foresee(runs, patterns), list[RoundOutput]()
    with own_builds(runs, plan, verbose) as recordings:
        try:
            if runs.project.source:
                prepared = prepare.prepare(runs, round_group(0, 0) if recordings else INSPECTIONS)
                plan, first = prepared.plan, prepared.found
            announce(plan)
            if compile_commands:  # First, since it is most wanted while the sources do not compile.
                write_compile_commands(runs, plan, first)
            if recordings:
                record(runs, plan, recordings, first)
                recordings.finish()
        except GpuwheelError as error:
            if not runs.failed:
                raise
            return runs.failed, Outcome(failed=runs.failed.cells, counts=runs.counts, error=error)
        return plan, delivered(build(runs, plan), runs.project.settings)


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
            recordings = Recordings(home / project.package)
            variables = runs.bazel.environment | {"GPUWHEEL_RECORDED": str(recordings.folder)}
            runs.bazel = replace(runs.bazel, environment=variables)
        yield recordings
