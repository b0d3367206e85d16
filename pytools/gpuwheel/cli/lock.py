"""`pytools lock`."""

from pathlib import Path

import click

from gpuwheel.cli import options


@click.command()
@options.targets_argument
@options.setting_options(*options.AXES, *options.OWN_BUILD)
@click.option(
    "--upstream", multiple=True, metavar="NAME==VERSION", help="A release for repacked_wheel."
)
@click.option(
    "--refresh", multiple=True, metavar="SDK", help="Pin this SDK again, even if it is locked."
)
def lock(
    targets: tuple[str, ...],
    lists: tuple[Path, ...],
    upstream: tuple[str, ...],
    refresh: tuple[str, ...],
    **flags: object,
) -> None:
    """Pin the configs, Pythons, torch releases, sources and build requirements that no lock holds.

    The pins go into the project's pytools.lock. Commit that file.
    """
    from gpuwheel.project.locking import lock_project
    from gpuwheel.project.wheelhouse.house import find_work
    from gpuwheel.project.wheelhouse.locking import lock_wheelhouse

    flags |= options.NO_WHEELS
    house, project, patterns = find_work(targets, lists, flags, options.report, any_folder=True)
    with project.lock():
        if house:
            names = lock_wheelhouse(house, upstream, refresh)
        else:
            names = lock_project(project, patterns, upstream, refresh)
    if names:
        click.echo(f"Locked {', '.join(names)} in {project.own_lock}")
    else:
        click.echo("Everything is locked already.")
