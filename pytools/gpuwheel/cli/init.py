"""`pytools init`."""

from pathlib import Path

import click

from gpuwheel.cli import options


@click.command()
@click.argument("path", default=".", type=click.Path(file_okay=False, path_type=Path))
@options.setting_options(*options.AXES, "arch", *options.OWN_BUILD)
def init(path: Path, **flags: object) -> None:
    """Write MODULE.bazel, BUILD and [tool.pytools], overwriting nothing.

    A folder with a setup.py or pyproject.toml gets a rule that runs that project's own build.
    Any other gets a small new project.
    """
    from gpuwheel.project.init.start import start

    for line in start(path.resolve(), flags | options.NO_WHEELS, options.report):
        click.echo(line)
    options.report("Next: pytools build" + ("" if path == Path() else f" {path}"))
