"""`pytools doctor` and `pytools clean`."""

from contextlib import nullcontext
from pathlib import Path

import click

from gpuwheel.common.errors import GpuwheelError
from gpuwheel.common.words import counted, file_size

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def doctor(path: Path) -> None:
    """Check the host, sandbox, mirrors, disk and cache, and say how to fix each.

    The mirrors are those of the project at PATH.
    """
    from gpuwheel.project.doctor import examine

    faults = 0
    for finding in examine(path):
        status = click.style(f"{finding.status:<7}", fg=_COLOURS[finding.status])
        click.echo(f"{status}  {finding.subject:<8}  {finding.detail}")
        if finding.hint:
            click.echo(f"{'':19}{finding.hint}")
        faults += finding.status == "fault"
    if faults:
        raise GpuwheelError(f"found {counted(faults, 'fault')}.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Report the sizes, and change nothing.")
def clean(dry_run: bool) -> None:
    """Stop gpuwheel's Bazel servers, and free its cache."""
    from gpuwheel.bazel.servers import running_bazels, stop
    from gpuwheel.common.paths import cache_dir
    from gpuwheel.project import cache

    with nullcontext() if dry_run or not cache_dir().is_dir() else cache.alone_in_cache():
        servers = [process for process in running_bazels() if process.is_server]
        if not dry_run:
            stop(servers)
        parts = cache.read_cache()
        for part in parts:
            click.echo(f"{file_size(part.size):>9}  {part.folder.name + '/':<13}  {part.holds}")
            if not dry_run:
                cache.remove(part)
    freed, stopped = ("Would free", "stop") if dry_run else ("Freed", "stopped")
    click.echo(
        f"{freed} {file_size(sum(part.size for part in parts))} in {cache_dir()}, "
        f"and {stopped} {counted(len(servers), 'Bazel server')}."
    )
