"""Record each project's compiles, let Bazel run them, and repeat until the build defers none."""

import itertools

from gpuwheel.actions.pep517.round import Round
from gpuwheel.bazel.events import round_group
from gpuwheel.common.console import Report
from gpuwheel.common.words import counted, listed
from gpuwheel.project.plan import Plan
from gpuwheel.project.recording.requirements import Locker
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import RoundOutput, Runs


def record(runs: Runs, plan: Plan, recordings: Recordings, first: list[RoundOutput] | None) -> None:
    """Run the rounds of each project.

    `first` is the first round of the plan's own, if that and all below it have run already.
    """
    # A project can run only when the wheels that it is built against are done.
    depths = range(max(cell.target.projects_to_record for cell in plan.cells))
    last = _record_depths(runs, plan, recordings, depths[-1:] if first else depths, first)
    has_label = plan.has_label and bool(runs.project.settings.local_version)
    _report(last, has_label, runs.project.store.report)


def record_deps(runs: Runs, plan: Plan, recordings: Recordings) -> None:
    """Run the rounds of the projects that the plan's wheels are built against."""
    depth = max(cell.target.depth for cell in plan.cells)
    _record_depths(runs, plan, recordings, range(depth), None)


def _record_depths(
    runs: Runs, plan: Plan, recordings: Recordings, depths: range, first: list[RoundOutput] | None
) -> list[Round]:
    """Return the last round of each project."""
    last: list[Round] = []
    for depth in depths:
        found = first or runs.rounds(plan, round_group(depth, 0))
        if not found:
            break
        for number in itertools.count():
            for each in found:
                recordings.add(number, each)
            recordings.save()
            ready = [each.round for each in found if each.round.is_ready]
            last += [each for each in ready if not each.log.deferred]
            if not any(each.log.deferred for each in ready):
                break
            sources = {unit.name for each in ready for unit in each.units}
            if sources:
                runs.project.store.report(f"building {counted(len(sources), 'source file')}")
            found = _later_round(runs, plan, round_group(depth, number + 1))
    return last


def _later_round(runs: Runs, plan: Plan, group: str) -> list[RoundOutput]:
    """Run a round in which a build may get further than before, and turn out to need more of torch.

    Only a project with no BUILD file has a lock that a build may add to.
    """
    found = runs.rounds(plan, group)
    if runs.project.source:
        locker = Locker(runs, runs.project.cached_lock)
        if locker.lock_whole_torches([each.round for each in found]):
            return runs.rounds(plan, group)
    return found


def _report(rounds: list[Round], has_label: bool, report: Report) -> None:
    warnings = [warning for each in rounds for warning in each.warnings]
    warnings += [warning for each in rounds for warning in each.label_warnings if has_label]
    for warning in dict.fromkeys(warnings):
        report(f"warning: {warning}")
    own = [name for each in rounds for name in each.log.compiled if name not in each.log.failed]
    if own:
        report(
            f"note: {counted(len(own), 'compile')} ran inside the project's build, and will again "
            f"after any edit: {listed(sorted(set(own)))}"
        )
