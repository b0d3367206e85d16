"""What `pytools test` does once the wheels are built: a trial for each cell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from packaging.utils import parse_wheel_filename

from gpuwheel.errors import UsageError
from gpuwheel.project.build import Outcome
from gpuwheel.project.deliver import Delivered
from gpuwheel.project.plan import Cell, Plan
from gpuwheel.project.project import Project
from gpuwheel.release.trial.run import FAILED, Tests, Trial, Verdict, run_trial


@dataclass(frozen=True)
class Tested:
    cell: Cell
    #: The wheel, or the bundle's folder.
    path: Path
    verdict: Verdict


def read_tests(project: Project) -> Tests:
    """Refuse mistakes before the build."""
    settings = project.settings
    folder = project.source.folder if project.source else project.workspace
    for name in settings.test_sources:
        inside = not PurePath(name).is_absolute() and ".." not in PurePath(name).parts
        if not (inside and (folder / name).exists()):
            raise UsageError(f"`test-sources` has '{name}', which is no path inside {folder}.")
    return Tests(folder, settings.test_command, settings.test_requires, settings.test_sources)


def run_tests(project: Project, plan: Plan, outcome: Outcome, tests: Tests) -> Iterator[Tested]:
    # A wheel for many cells is tried once for each Python.
    trials: dict[tuple[Path, str], tuple[Cell, Trial]] = {}
    for cell in plan.cells:
        path, trial = _trial(cell, outcome, project)
        if path:
            trials.setdefault((path, cell.python.name), (cell, trial))
    for number, ((path, _), (cell, trial)) in enumerate(trials.items(), start=1):
        project.store.report(f"testing {cell}")
        verdict = run_trial(trial, tests, project.store, is_last=number == len(trials))
        yield Tested(cell, path, verdict)


def count_failed(tested: list[Tested]) -> int:
    return sum(each.verdict.status == FAILED for each in tested)


def _trial(cell: Cell, outcome: Outcome, project: Project) -> tuple[Path | None, Trial]:
    """There is no path if the cell has failed to build."""
    configs = project.catalog.configs
    trial = Trial(configs[cell.config], cell.python.name, cell.torch, [], [], [])
    for each in outcome.bundles:
        if cell.is_of(each.bundle) and each.wheels:
            as_is = {member.target for member in each.bundle.members if member.kind == "prebuilt"}
            built = [w.path for w in each.wheels if w.wheel.target not in as_is]
            prebuilt = [w.path for w in each.wheels if w.wheel.target in as_is]
            return each.path, replace(trial, built=built, prebuilt=prebuilt)
    # Of those that fit, the one that was built for this very Python comes last, and wins.
    fitting = sorted(
        (each for each in outcome.wheels if _fits(each, cell)),
        key=lambda each: each.wheel.python == cell.python.name,
    )
    by_target = {each.wheel.target: each for each in fitting}
    if cell in outcome.failed or not (own := by_target.pop(cell.target.label, None)):
        return None, trial
    by_name = {_name(each.path): each.path for each in by_target.values()}
    siblings = [path for name, path in by_name.items() if name != _name(own.path)]
    # A pure wheel needs nothing of a vendor.
    config = configs[own.wheel.config or "cpu"]
    return own.path, replace(trial, config=config, built=[own.path], siblings=siblings)


def _name(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]


def _fits(delivered: Delivered, cell: Cell) -> bool:
    wheel, tags = delivered.wheel, parse_wheel_filename(delivered.path.name)[3]
    return (
        wheel.config in (None, cell.config)
        and wheel.torch in (None, cell.torch)
        and any((tag.interpreter, tag.abi) in cell.python.accepted_tags for tag in tags)
    )
