"""What several commands share. Commands import the rest only when they run, to start fast."""

from collections.abc import Callable
from typing import TypeVar

import click

from gpuwheel.cli import completion

Function = TypeVar("Function", bound=Callable[..., object])

JSON_FORMAT = 1
#: For commands that make no wheel: a version that needs no git, and under which no cells collide.
NO_WHEELS = {"local_version": "{config}.{torch}", "version_tag": ""}


class PassesFlagsToBazel(click.Command):
    """Gives the function all that follows `--` as `bazel_flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["bazel_flags"] = tuple(args[split + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- BAZEL_FLAGS...]"]


def axis_options(function: Function) -> Function:
    for name, text in reversed(
        {
            "--config": "Platforms, such as cpu, cu124, rocm6.1 or xpu.",
            "--python": "CPython versions, such as 3.11, 3.10.12 or 3.14t.",
            "--torch": "torch releases, such as 2.5.0.",
        }.items()
    ):
        option = click.option(
            name, multiple=True, metavar="LIST", help=text, shell_complete=completion.list_value
        )
        function = option(function)
    return function


def existing_options(function: Function) -> Function:
    """For a project with no BUILD file."""
    for name, metavar, text in [
        ("--conda", "SPEC", "A program or library from conda-forge, for its build."),
        ("--build-requires", "SPEC", "A build requirement that it does not declare."),
        ("--env", "NAME=VALUE", "A variable for a project's own setup.py or backend."),
    ]:
        function = click.option(name, multiple=True, metavar=metavar, help=text)(function)
    text = "general runs its build as one action, and records no compile.  [default: auto]"
    return click.option("--way", metavar="WAY", help=text, shell_complete=completion.way)(function)


arch_option = click.option(
    "--arch",
    multiple=True,
    metavar="LIST",
    help="GPU architectures, such as 8.0,9.0+PTX, gfx90a or pvc.",
    shell_complete=completion.list_value,
)
manylinux_option = click.option(
    "--manylinux", metavar="YEAR", help="2014 builds for glibc 2.17.  [default: 2_28]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
targets_argument = click.argument(
    "targets", nargs=-1, metavar="[PATH or TARGET]...", shell_complete=completion.path
)


def build_options(function: Function) -> Function:
    decorators = [
        targets_argument,
        axis_options,
        arch_option,
        manylinux_option,
        existing_options,
        click.option(
            "--local-version", metavar="TEMPLATE", help="The label after '+'.  [default: {config}]"
        ),
        click.option(
            "--version-tag",
            metavar="PATTERN",
            help="Git tags that set the version, such as v{version}.",
        ),
        click.option(
            "--out",
            metavar="DIR",
            help="Where the wheels go.  [default: dist]",
            shell_complete=completion.path,
        ),
        click.option("--debug/--no-debug", default=None, help="Keep symbols, and do not optimise."),
        click.option("--jobs", "-j", metavar="N", help="How many actions run at once."),
        click.option(
            "--keep-going", "-k", is_flag=True, default=None, help="Deliver the wheels that build."
        ),
        click.option("--dry-run", is_flag=True, help="List the cells, and build nothing."),
        click.option("--offline", is_flag=True, default=None, help="Fail if a download is needed."),
        click.option("--remote-cache", metavar="URL", help="An HTTP or gRPC cache for Bazel."),
        click.option("--remote-executor", metavar="URL", help="A Remote Execution API cluster."),
        click.option(
            "--remote-read-only/--no-remote-read-only",
            default=None,
            help="Write nothing to the remote cache.",
        ),
        click.option(
            "--credential-helper", metavar="PROGRAM", help="Gives the remote servers' headers."
        ),
        click.option(
            "--no-cache", is_flag=True, help="Run every action again. Downloads are kept."
        ),
        click.option(
            "--verbose", "-v", is_flag=True, help="Show a project's own build as it runs."
        ),
        json_option,
    ]
    for decorate in reversed(decorators):
        function = decorate(function)
    return function


def report(line: str) -> None:
    click.echo(line, err=True)


def warn_of_a_weak_sandbox() -> None:
    from gpuwheel.bazel.host import WEAK_SANDBOX, has_user_namespaces

    if not has_user_namespaces():
        report(f"warning: {WEAK_SANDBOX}\n  `pytools doctor` says how to fix that.")
