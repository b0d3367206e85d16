"""`pytools build` and `pytools fetch`."""

import time
from contextlib import nullcontext

import click

from gpuwheel.cli import options


@click.command(cls=options.PassesFlagsToBazel)
@options.targets_argument
@options.axis_options
@options.arch_option
@options.manylinux_option
@options.existing_options
@click.option(
    "--local-version", metavar="TEMPLATE", help="The label after '+'.  [default: {config}]"
)
@click.option(
    "--version-tag", metavar="PATTERN", help="Git tags that set the version, such as v{version}."
)
@click.option("--out", metavar="DIR", help="Where the wheels go.  [default: dist]")
@click.option("--debug/--no-debug", default=None, help="Keep symbols, and do not optimise.")
@click.option("--jobs", "-j", metavar="N", help="How many actions run at once.")
@click.option(
    "--keep-going", "-k", is_flag=True, default=None, help="Deliver the wheels that build."
)
@click.option("--dry-run", is_flag=True, help="List the cells, and build nothing.")
@click.option("--offline", is_flag=True, default=None, help="Fail if a download is needed.")
@click.option("--remote-cache", metavar="URL", help="An HTTP or gRPC cache for Bazel.")
@click.option("--remote-executor", metavar="URL", help="A Remote Execution API cluster.")
@click.option(
    "--remote-read-only/--no-remote-read-only",
    default=None,
    help="Write nothing to the remote cache.",
)
@click.option("--credential-helper", metavar="PROGRAM", help="Gives the remote servers' headers.")
@click.option("--no-cache", is_flag=True, help="Run every action again. Downloads are kept.")
@options.json_option
def build(
    targets: tuple[str, ...],
    bazel_flags: tuple[str, ...],
    dry_run: bool,
    no_cache: bool,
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
    from gpuwheel.project import build as building
    from gpuwheel.project.deliver import check_destination
    from gpuwheel.project.planning import make_ready
    from gpuwheel.project.project import Project

    started = time.monotonic()
    project, patterns = Project.find(targets, flags, options.report)
    check_destination(project.settings.out)
    building.check_extra_flags(bazel_flags, project.catalog)
    usual = project.bazel()
    extra_flags = (*(building.NO_CACHE_FLAGS if no_cache else ()), *bazel_flags)
    with project.held(), usual.throwaway() if no_cache else nullcontext(usual) as started_bazel:
        bazel, plan = make_ready(project, started_bazel, patterns, extra_flags, dry_run)
        results.report_plan(plan, project)
        outcome = None
        if not dry_run:
            outcome = building.build(bazel, plan, project.settings, extra_flags, options.report)
    results.print_results(plan, outcome, time.monotonic() - started, as_json)
    if outcome and outcome.error:
        raise outcome.error


@click.command(cls=options.PassesFlagsToBazel)
@options.targets_argument
@options.axis_options
@options.arch_option
@options.manylinux_option
@options.existing_options
def fetch(targets: tuple[str, ...], bazel_flags: tuple[str, ...], **flags: object) -> None:
    """Download what a build needs, for `build --offline`."""
    from gpuwheel.cli import results, summary
    from gpuwheel.project import build as building
    from gpuwheel.project.planning import make_ready
    from gpuwheel.project.project import Project

    project, patterns = Project.find(targets, flags | options.NO_WHEELS, options.report)
    building.check_extra_flags(bazel_flags, project.catalog)
    with project.held():
        bazel, plan = make_ready(project, project.bazel(), patterns, bazel_flags, dry_run=False)
        results.report_plan(plan, project)
        building.fetch(bazel, plan, project.settings, bazel_flags)
    options.report(f"Fetched all that {summary.counted(len(plan.cells), 'cell')} will need.")
