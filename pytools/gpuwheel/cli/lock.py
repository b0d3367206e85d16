"""`pytools lock`."""

from pathlib import Path

import click

from gpuwheel.cli import options


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.axis_options
@click.option(
    "--upstream", multiple=True, metavar="NAME==VERSION", help="A release for repacked_wheel."
)
@click.option(
    "--refresh", multiple=True, metavar="SDK", help="Pin this SDK again, even if it is locked."
)
def lock(path: Path, upstream: tuple[str, ...], refresh: tuple[str, ...], **flags: object) -> None:
    """Pin the configs, Pythons, torch releases and wheels that gpuwheel's own lock lacks.

    The pins go into the project's pytools.lock. Commit that file.
    """
    from gpuwheel.project.locking import entries_to_lock
    from gpuwheel.project.project import Project
    from gpuwheel.project.workspace import find_workspace
    from gpuwheel.sdk import resolve
    from gpuwheel.sdk.catalog import lock_path

    project = Project.open(find_workspace(path), flags, options.report)
    if names := entries_to_lock(project, upstream, refresh):
        resolve.lock(project.workspace, names, project.settings.network, options.report)
        click.echo(f"Locked {', '.join(names)} in {lock_path(project.workspace)}")
    else:
        click.echo("Everything is locked already.")
