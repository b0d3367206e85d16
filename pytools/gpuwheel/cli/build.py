"""`pytools build`, `pytools test` and `pytools fetch`."""

import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from gpuwheel.cli import options
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.words import counted

if TYPE_CHECKING:
    from gpuwheel.project.build import Outcome
    from gpuwheel.project.plan import Plan
    from gpuwheel.project.project import Project


@click.command(cls=options.PassesFlagsToBazel)
@options.build_options
@click.option("--compile-commands", is_flag=True, help="Write compile_commands.json, for clangd.")
def build(
    targets: tuple[str, ...],
    bazel_flags: tuple[str, ...],
    compile_commands: bool,
    dry_run: bool,
    no_cache: bool,
    verbose: bool,
    as_json: bool,
    **flags: object,
) -> None:
    """Build a wheel for each config, Python and torch.

    With no target, this builds every wheel below PATH (or this folder) that supports the config
    and is not tagged `manual`. Beside a TARGET, PATH only says which project. PATH may also be an
    sdist, or a folder with just a setup.py or pyproject.toml. A LIST is comma-separated, or the
    option repeated.
    """
    from gpuwheel.cli import results
    from gpuwheel.project.project import Project

    if compile_commands and (dry_run or no_cache):
        raise UsageError(
            "--compile-commands points at files that a build keeps. "
            f"Leave out {'--dry-run' if dry_run else '--no-cache'}."
        )
    started = time.monotonic()
    project, patterns = Project.find(targets, flags, options.report)
    plan, outcome = _build(
        project, patterns, bazel_flags, dry_run, no_cache, verbose, compile_commands
    )
    seconds = time.monotonic() - started
    results.print_table(plan, outcome, seconds, as_json)
    if as_json:
        results.print_json(plan, outcome, seconds)
    if outcome and outcome.error:
        raise outcome.error


@click.command(cls=options.PassesFlagsToBazel)
@options.build_options
@options.setting_options("test-command", "test-requires", "test-sources")
def test(
    targets: tuple[str, ...],
    bazel_flags: tuple[str, ...],
    dry_run: bool,
    no_cache: bool,
    verbose: bool,
    as_json: bool,
    **flags: object,
) -> None:
    """Build, and try each wheel in a clean environment of its Python.

    It is installed with its requirements, its extensions are imported, and the test command runs
    in a folder that holds only a copy of the test sources.
    """
    from gpuwheel.cli import results, summary
    from gpuwheel.project import testing
    from gpuwheel.project.project import Project

    started = time.monotonic()
    project, patterns = Project.find(targets, flags, options.report)
    tests = testing.read_tests(project)
    plan, outcome = _build(project, patterns, bazel_flags, dry_run, no_cache, verbose)
    results.print_table(plan, outcome, time.monotonic() - started, as_json)
    tested = list(testing.run_tests(project, plan, outcome, tests)) if outcome else []
    summary.print_tests(tested, rows_to_stdout=not as_json)
    if as_json:
        results.print_json(plan, outcome, time.monotonic() - started, tested)
    if outcome and outcome.error:
        raise outcome.error
    if failed := testing.count_failed(tested):
        raise BuildError(f"{counted(failed, 'cell')} failed, for the reason above.")


def _build(
    project: "Project",
    patterns: list[str],
    flags: tuple[str, ...],
    dry_run: bool,
    no_cache: bool,
    verbose: bool,
    compile_commands: bool = False,
) -> "tuple[Plan, Outcome | None]":
    from gpuwheel.cli import results
    from gpuwheel.project import build as building
    from gpuwheel.project import planning
    from gpuwheel.project.deliver import check_destination
    from gpuwheel.project.recording.runs import Runs

    check_destination(project.settings.out)
    building.check_extra_flags(flags, project.catalog)
    usual = replace(project.bazel(), quiet=None) if verbose else project.bazel()
    if not dry_run:
        options.warn_of_a_weak_sandbox()
    extra_flags = (*(building.NO_CACHE_FLAGS if no_cache else ()), *flags)
    with project.lock(), usual.throwaway() if no_cache else nullcontext(usual) as bazel:
        runs = Runs(project, bazel, extra_flags)
        if dry_run:
            plan = planning.foresee(runs, patterns)
            results.report_plan(plan, project, is_a_guess=bool(project.source))
            return plan, None
        announce = partial(results.report_start, project=project)
        return planning.plan_and_build(runs, patterns, announce, verbose, compile_commands)


@click.command(cls=options.PassesFlagsToBazel)
@options.targets_argument
@options.setting_options(*options.AXES, "arch", "manylinux", *options.OWN_BUILD)
def fetch(targets: tuple[str, ...], bazel_flags: tuple[str, ...], **flags: object) -> None:
    """Download what a build needs, for `build --offline`."""
    from gpuwheel.cli import results
    from gpuwheel.project import build as building
    from gpuwheel.project import planning
    from gpuwheel.project.project import Project
    from gpuwheel.project.recording.runs import Runs

    project, patterns = Project.find(targets, flags | options.NO_WHEELS, options.report)
    building.check_extra_flags(bazel_flags, project.catalog)
    with project.lock():
        runs = Runs(project, project.bazel(), bazel_flags)
        plan = planning.plan_fetch(runs, patterns)
        results.report_plan(plan, project)
        building.fetch(runs.bazel, plan, project.settings, bazel_flags)
    options.report(f"Fetched all that {counted(len(plan.cells), 'cell')} will need.")
