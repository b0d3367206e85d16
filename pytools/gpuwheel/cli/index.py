"""`pytools index`."""

from pathlib import Path

import click

from gpuwheel.cli import options


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, metavar="DIR...", type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The index, which may exist already.",
)
def index(paths: tuple[Path, ...], out: Path) -> None:
    """Add the wheels in each DIR to a static package index, with a sub-index for each variant."""
    from gpuwheel.cli.summary import counted
    from gpuwheel.errors import UsageError
    from gpuwheel.project.workspace import own_workspace
    from gpuwheel.release.index import add_to_index
    from gpuwheel.sdk.catalog import Catalog

    wheels = []
    for path in paths:
        if not (found := sorted(path.glob("*.whl")) if path.is_dir() else [path]):
            raise UsageError(
                f"{path} holds no wheel. Name the folder that `pytools build` wrote to."
            )
        wheels += found
    configs = Catalog.load(own_workspace(Path.cwd()) or Path.cwd()).configs
    added = add_to_index(wheels, out, configs)
    for entry in added:
        click.echo(out / entry.path)
    options.report(f"Added {counted(len(added), 'wheel')} to {out / 'index.html'}")
