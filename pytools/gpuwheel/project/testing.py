"""Run an install test for each cell, once `pytools test` has built the wheels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from packaging.utils import parse_wheel_filename

from gpuwheel.catalog.cells import has_older_runtime, needs_pytorchs_index
from gpuwheel.common.errors import UsageError
from gpuwheel.project.build import Outcome
from gpuwheel.project.cell import Cell
from gpuwheel.project.deliver import Delivered
from gpuwheel.project.project import Plans, Project
from gpuwheel.publish.install_test.run import FAILED, InstallTest, InstallTestResult


@dataclass(frozen=True)
class TestedCell:
    cell: Cell
    #: The wheel, or the bundle's folder.
    path: Path
    result: InstallTestResult

    @property
    def has_failed(self) -> bool:
        return self.result.status == FAILED


def check_settings(project: Project) -> None:
    """Refuse mistakes in the test settings, before the build."""
    folder = project.folder
    for name in project.settings.test_sources:
        inside = not PurePath(name).is_absolute() and ".." not in PurePath(name).parts
        if not (inside and (folder / name).exists()):
            raise UsageError(f"`test-sources` has '{name}', which is no path inside {folder}.")


def run_tests(plans: Plans, outcome: Outcome) -> Iterator[TestedCell]:
    # A wheel for many cells is tried once for each Python, torch that it serves, and platform.
    install_tests: dict[tuple[Path, str, str | None, str], tuple[Cell, InstallTest]] = {}
    for project, cell in [(project, cell) for project, plan in plans for cell in plan.cells]:
        path, install_test = _install_test(cell, outcome, project)
        if path:
            torch = cell.torch if cell.target.stable_torch else None
            key = (path, cell.python.name, torch, cell.platform)
            install_tests.setdefault(key, (cell, install_test))
    for number, ((path, *_), (cell, install_test)) in enumerate(install_tests.items(), start=1):
        install_test.store.report(f"testing {cell}")
        yield TestedCell(cell, path, install_test.run(is_last=number == len(install_tests)))


def _install_test(
    cell: Cell, outcome: Outcome, project: Project
) -> tuple[Path | None, InstallTest]:
    """Return the cell's wheel or bundle, or None if it failed to build, and its install test."""
    catalog, settings, torch = project.catalog.on(cell.platform), project.settings, cell.torch
    needs_index = bool(torch and needs_pytorchs_index(catalog, cell.torch_config(catalog), torch))
    if torch and cell.target.stable_torch:
        needs_index |= has_older_runtime(catalog, catalog.configs[cell.config], torch)
    tests = (project.folder, settings.test_command, settings.test_requires, settings.test_sources)
    axes = (catalog.configs[cell.config], cell.python.name, cell.platform, torch)
    install_test = InstallTest(project.store, *tests, *axes, needs_index)
    for each in outcome.bundles:
        if cell.is_of(each.bundle) and each.wheels:
            as_is = {member.target for member in each.bundle.members if member.kind == "prebuilt"}
            built = [w.path for w in each.wheels if w.wheel.target not in as_is]
            prebuilt = [w.path for w in each.wheels if w.wheel.target in as_is]
            has_torch = any(w.wheel.built_torch for w in each.wheels)
            install_test = replace(install_test, has_built_torch=has_torch)
            return each.path, replace(install_test, built=built, prebuilt=prebuilt)
    # Of those that fit, the one that was built for this very Python comes last, and wins.
    # Under --debug, a torch also comes a second time, for the wheels that are built against it.
    required = {each.wheel.built_torch for each in outcome.wheels}
    fitting = sorted(
        (each for each in outcome.wheels if _fits(each, cell)),
        key=lambda each: (each.wheel.python == cell.python.name, _pin(each.path) not in required),
    )
    by_target = {each.wheel.target: each for each in fitting}
    if cell in outcome.failed or not (own := by_target.pop(cell.target.label, None)):
        return None, install_test
    by_name = {_name(each.path): each.path for each in by_target.values()}
    if own.wheel.built_torch:
        by_name |= {_name(e.path): e.path for e in fitting if _pin(e.path) == own.wheel.built_torch}
        install_test = replace(install_test, has_built_torch=True)
    siblings = [path for name, path in by_name.items() if name != _name(own.path)]
    # A pure wheel needs nothing of a vendor.
    if not own.wheel.config:
        install_test = replace(install_test, config=catalog.configs["cpu"], needs_torch_index=False)
    return own.path, replace(install_test, built=[own.path], siblings=siblings)


def _name(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]


def _pin(wheel: Path) -> str:
    return "{}=={}".format(*parse_wheel_filename(wheel.name))


def _fits(delivered: Delivered, cell: Cell) -> bool:
    wheel, tags = delivered.wheel, parse_wheel_filename(delivered.path.name)[3]
    return (
        wheel.config in (None, cell.config)
        and wheel.torch in (None, cell.torch)
        and wheel.platform in (None, cell.platform)
        and any((tag.interpreter, tag.abi) in cell.python.accepted_tags for tag in tags)
    )
