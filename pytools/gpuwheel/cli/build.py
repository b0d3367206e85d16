"""`pytools build`, `pytools test` and `pytools fetch`."""

import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gpuwheel.cli import options
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.words import counted


@click.command(cls=options.PassesFlagsToBazel)
@options.build_options
@click.option("--compile-commands", is_flag=True, help="Write compile_commands.json, for clangd.")
def build(**arguments: Any) -> None:
    """Build a wheel for each config, Python, torch and platform.

    With no target, this builds every wheel below PATH (or this folder) that supports the config
    and is not tagged `manual`. Beside a TARGET, PATH only says which project. PATH may also be an
    sdist, or a folder with just a setup.py or pyproject.toml. A LIST is comma-separated, or the
    option repeated.

    A PACKAGE is NAME==VERSION or git+URL@REF. Give any number of packages, sdists and folders.
    """
    _build(**arguments)


@click.command(cls=options.PassesFlagsToBazel)
@options.build_options
@options.setting_options("test-command", "test-requires", "test-sources")
def test(**arguments: Any) -> None:
    """Build, and try each wheel in a clean environment of its Python.

    It is installed with its requirements, its extensions are imported, and the test command runs
    in a folder that holds only a copy of the test sources.
    """
    _build(**arguments, runs_tests=True)


def _build(
    targets: tuple[str, ...],
    lists: tuple[Path, ...],
    bazel_flags: tuple[str, ...],
    dry_run: bool,
    no_cache: bool,
    verbose: bool,
    as_json: bool,
    timings: bool,
    compile_commands: bool = False,
    runs_tests: bool = False,
    **flags: object,
) -> None:
    from gpuwheel.cli import results, summary
    from gpuwheel.project import planning
    from gpuwheel.project.build import Outcome, check_extra_flags
    from gpuwheel.project.deliver import check_destination
    from gpuwheel.project.init.cibuildwheel import note_of_cibuildwheel
    from gpuwheel.project.runs import NO_CACHE_FLAGS, Runs
    from gpuwheel.project.timings.report import timed
    from gpuwheel.project.wheelhouse import commands
    from gpuwheel.project.wheelhouse.house import find_work

    if compile_commands and (dry_run or no_cache):
        raise UsageError(
            "--compile-commands points at files that a build keeps. "
            f"Leave out {'--dry-run' if dry_run else '--no-cache'}."
        )
    if timings and dry_run:
        raise UsageError("--timings needs a build to time. Leave out --dry-run.")
    started = time.monotonic()
    house, project, patterns = find_work(targets, lists, flags, options.report)
    if house and compile_commands:
        raise UsageError("--compile-commands is for one project, with no table in `packages`.")
    if runs_tests:
        from gpuwheel.project import testing
    check = testing.check_settings if runs_tests else lambda _: None
    if not house:
        check(project)
    check_destination(project.settings.out)
    if folder := project.settings.debug_symbols:
        check_destination(folder, "symbols", "--debug-symbols")
    if not house:
        note_of_cibuildwheel(project.folder, bool(project.source), options.report)
    check_extra_flags(bazel_flags, project.catalog)
    usual = replace(project.bazel(), quiet=None) if verbose else project.bazel()
    with project.lock(), usual.throwaway() if no_cache else nullcontext(usual) as bazel:
        runs = Runs(project, bazel, (*(NO_CACHE_FLAGS if no_cache else ()), *bazel_flags))
        if not dry_run:
            options.warn_of_a_weak_sandbox()
        outcome: Outcome | None = None
        with timed(runs) if timings else nullcontext():
            if house and dry_run:
                plans = commands.foresee(house, runs)
            elif house:
                plans, outcome = commands.build(house, runs, check, results.report_start, verbose)
            elif dry_run:
                plans = planning.dry_run(runs, patterns)
            else:
                plans, outcome = planning.plan_and_build(
                    runs, patterns, results.report_start, verbose, compile_commands
                )
    if dry_run:
        results.report_dry_run(plans)
    results.print_table(plans, outcome, time.monotonic() - started, as_json)
    tested = list(testing.run_tests(plans, outcome)) if runs_tests and outcome else []
    summary.print_tests(tested, rows_to_stdout=not as_json)
    if as_json:
        results.print_json(
            plans, outcome, time.monotonic() - started, tested if runs_tests else None
        )
    if outcome and outcome.error:
        raise outcome.error
    if failed := sum(each.has_failed for each in tested):
        raise BuildError(f"{counted(failed, 'cell')} failed, for the reason above.")


@click.command(cls=options.PassesFlagsToBazel)
@options.targets_argument
@options.setting_options(*options.AXES, "arch", "manylinux", *options.OWN_BUILD)
def fetch(
    targets: tuple[str, ...], lists: tuple[Path, ...], bazel_flags: tuple[str, ...], **flags: object
) -> None:
    """Download what a build needs, for `build --offline`."""
    from gpuwheel.cli import results
    from gpuwheel.project import planning
    from gpuwheel.project.build import check_extra_flags
    from gpuwheel.project.runs import Runs
    from gpuwheel.project.wheelhouse import commands
    from gpuwheel.project.wheelhouse.house import find_work

    flags |= options.NO_WHEELS
    house, project, patterns = find_work(targets, lists, flags, options.report)
    check_extra_flags(bazel_flags, project.catalog)
    with project.lock():
        runs = Runs(project, project.bazel(), bazel_flags)
        if house:
            cells = commands.fetch(house, runs, results.report_plan)
        else:
            cells = planning.fetch(runs, patterns, results.report_plan)
    options.report(f"Fetched all that {counted(len(cells), 'cell')} will need.")
