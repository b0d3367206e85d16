"""Build and check the packages of wheels/popular. docs/reference/popular.md has the method."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import click

from gpuwheel.actions.replay.unit import EVERY_PYTHON, CompileResult, Unit
from gpuwheel.bazel.events import OBJECTS
from gpuwheel.cli.options import report
from gpuwheel.common.errors import BuildError, GpuwheelError
from gpuwheel.common.files import read_toml
from gpuwheel.common.paths import cache_dir, module_root, scratch_dir
from gpuwheel.common.records import read_record
from gpuwheel.common.words import listed
from gpuwheel.project import build, testing
from gpuwheel.project.existing.prepare import Prepared
from gpuwheel.project.project import Project
from gpuwheel.project.recording.rounds import record
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import Runs
from gpuwheel.project.wheelhouse.commands import steps_of
from gpuwheel.project.wheelhouse.dependencies import prepare_package
from gpuwheel.project.wheelhouse.house import Wheelhouse, find_work
from gpuwheel.project.wheelhouse.package import ListedPackage
from gpuwheel.project.wheelhouse.reasons import reason_for
from gpuwheel.publish.verify import verify
from popular_rows import BUILT, CHECKED, RECORDED, SAMPLED, STOPPED, CoreShare, Row, table
from popular_sample import is_device_code, sample_of

_LIST = module_root() / "wheels/popular/requirements.txt"
_CHECKS = module_root() / "tests/popular"
_PLANS = read_toml(Path(__file__).with_name("popular.toml"))
_SECOND_PYTHON = "3.11"
_ERROR = re.compile(r"error: (.*)")


@click.command()
@click.argument("names", nargs=-1)
@click.option("--config", "configs", multiple=True, help="Only the rows of this config.")
@click.option("--again", is_flag=True, help="Also run the rows that are built or sampled already.")
@click.option(
    "--depth",
    type=click.Choice([RECORDED, SAMPLED, BUILT]),
    help="How far to take each row, in place of what popular.toml says.",
)
@click.option("--jobs", help="How many actions run at once.")
def main(
    names: tuple[str, ...], configs: tuple[str, ...], again: bool, depth: str, jobs: str | None
) -> None:
    """Run the rows of these packages, or all, and print the whole table."""
    flags = {"jobs": jobs, "keep_going": False, "out": str(cache_dir() / "benchmark/popular/dist")}
    house = find_work([], [_LIST], flags, report)[0]
    assert house
    if unknown := set(names) - {each.name for each in house.listed}:
        raise click.UsageError(f"the list has no {listed(sorted(unknown))}")
    rows = []
    for each in house.listed:
        for (config,) in (own.config for own in ListedPackage.named(house, each).rows()):
            rows.append(row := Row.read(each.name, config))
            is_asked = each.name in (names or [each.name]) and config in (configs or [config])
            if is_asked and (again or row.state not in (BUILT, SAMPLED)):
                usual = SAMPLED if each.name in _PLANS["sampled"].get(config, []) else BUILT
                one = replace(house, listed=[each], flags=flags | {"config": config})
                _run(one, row, depth or usual)
    click.echo(table(rows))


def _run(house: Wheelhouse, row: Row, depth: str) -> None:
    """Fill the row in, and keep it."""
    runs, units = Runs(house.project, house.project.bazel()), dict[str, Unit]()
    row.commands = row.compiles = row.shared = 0
    try:
        row.detail = _build(house, runs, row, depth, units)
        if depth == BUILT and row.package in _PLANS["second-python"].get(row.config, []):
            row.detail += f"; {_second_python(house, runs)}"
        row.state = depth
    except GpuwheelError as error:
        report(f"error: {row.package}: {error}")
        row.state, row.detail = STOPPED, reason_for(error)
    finally:
        row.add_times(runs.actions, set(units))
        row.write()


def _build(house: Wheelhouse, shared: Runs, row: Row, depth: str, units: dict[str, Unit]) -> str:
    """Take a package as far as `depth`, add its compiles to `units`, and return a remark."""
    steps = steps_of(house, shared)
    with house.project.lock():
        (part,) = steps.open_parts()
        with steps.running(part) as (runs, recordings):
            assert recordings
            prepared = prepare_package(steps, part.package, runs, recordings, inspects=False)
            (found,), (cell,) = prepared.found, prepared.plan.cells
            row.torch, row.commands = cell.torch or "", len(found.round.log.deferred)
            meter = CoreShare(runs)
            if depth == BUILT:
                record(runs, prepared.plan, recordings, prepared.found)
            elif found.round.is_cut_short or found.round.log.leaves_work:
                raise BuildError("not all of its commands were recorded.")
            elif depth == RECORDED:
                return ""
            else:
                recordings.add(0, sample_of(found))
            recordings.finish()
            units |= recordings.units()
            _count(runs, prepared, recordings, row)
            row.core_share = meter.read() or row.core_share
            return _check(runs, prepared, row) if depth == BUILT else ""
    raise AssertionError


def _count(runs: Runs, prepared: Prepared, recordings: Recordings, row: Row) -> None:
    """Run the recorded compiles, and count them."""
    files = {file.stem: file for _, file in runs.events(prepared.plan, OBJECTS).reports}
    results, units = (
        {key: read_record(CompileResult, f) for key, f in files.items()},
        recordings.units(),
    )
    row.compiles = sum(bool(result.serves) for result in results.values())
    # Where a compile can reach Python's headers, its attempt to do without them tells.
    row.shared = sum(
        read_record(CompileResult, file.with_stem(units[key].attempt or key)).serves == EVERY_PYTHON
        for key, file in files.items()
    )
    for result in results.values():
        if not result.serves:
            raise BuildError(f"a compile fails: {''.join(_ERROR.findall(result.messages)[:1])}")


def _check(runs: Runs, prepared: Prepared, row: Row) -> str:
    """Finish the wheel, verify it, and run its check in a clean environment."""
    project = runs.project
    outcome = build.delivered(build.build(runs, prepared.plan), project.settings)
    if outcome.error:
        raise outcome.error
    (wheel,) = outcome.wheels
    provided = project.settings.provided_libraries
    for fault in verify(wheel.path, project.catalog.configs, provided).faults:
        raise BuildError(f"`pytools verify` says that {fault.message}.")
    check = _CHECKS / f"check_{row.package.replace('-', '_')}.py"
    settings = replace(project.settings, test_command=f"python {shlex.quote(str(check))}")
    needed = _PLANS["test-requires"].get(row.package, ())
    needed = tuple(str(next(settings.out.glob(each), each)) for each in needed)
    settings = replace(settings, test_requires=needed)
    needs_driver = row.package in _PLANS["needs-the-driver"]
    with _driver_stub(project, row.config) if needs_driver else nullcontext():
        (tested,) = testing.run_tests(
            [(replace(project, settings=settings), prepared.plan)], outcome
        )
    if tested.has_failed:
        raise BuildError(f"{tested.result.detail}.")
    if tested.result.detail:
        return f"not loaded, since {tested.result.detail}"
    return f"{CHECKED} on the driver's stub" if needs_driver else CHECKED


@contextmanager
def _driver_stub(project: Project, config: str) -> Iterator[None]:
    """Put NVIDIA's stub of its driver on the loader's path. It has every symbol, and no device."""
    sdk = project.store.fetch(project.catalog.configs[config].libraries["cuda_driver"]["sdk"])
    with scratch_dir() as folder, patch.dict(os.environ, LD_LIBRARY_PATH=str(folder)):
        (folder / "libcuda.so.1").symlink_to(next(sdk.rglob("libcuda.so")))
        yield


def _second_python(house: Wheelhouse, shared: Runs) -> str:
    """Build for another Python, and refuse a build that compiles a kernel."""
    runs, units = Runs(shared.project, shared.bazel), dict[str, Unit]()
    other = replace(house, flags={**house.flags, "python": _SECOND_PYTHON})
    _build(other, runs, Row(house.listed[0].name, ""), BUILT, units)
    kernels = {unit.name for unit in units.values() if is_device_code(unit)}
    compiled = [action for action in runs.actions if action.compiles]
    if any(action.source in kernels or not action.source for action in compiled):
        raise BuildError(f"Python {_SECOND_PYTHON} has compiled kernels of its own.")
    return f"Python {_SECOND_PYTHON} added no kernel, and {runs.counts.compiles} other compile"


if __name__ == "__main__":
    sys.exit(main())
