"""`pytools bazel`."""

import os

import click

from gpuwheel.cli import options


class _Verbatim(click.Command):
    """Leaves every argument to Bazel, `--` and `--help` included."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command(cls=_Verbatim)
def bazel(arguments: list[str]) -> None:
    """Run the pinned Bazel, set up for this project."""
    from gpuwheel.project.project import Project

    project, _ = Project.find([], {}, options.report, any_folder=True)
    started = project.bazel()
    if {"build", "run", "test"} & set(arguments):
        options.warn_of_a_weak_sandbox()
    if project.source:
        os.chdir(project.workspace)
    # Bazel takes --version only when it stands alone.
    command = started.command[:1] if arguments == ["--version"] else started.command
    os.execve(command[0], [*command, *arguments], started.environment)
