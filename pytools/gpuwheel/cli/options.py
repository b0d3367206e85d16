"""What several commands share. Commands import the rest only when they run, to start fast."""

from collections.abc import Callable
from typing import TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., object])

JSON_FORMAT = 1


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
        function = click.option(name, multiple=True, metavar="LIST", help=text)(function)
    return function


arch_option = click.option(
    "--arch",
    multiple=True,
    metavar="LIST",
    help="GPU architectures, such as 8.0,9.0+PTX, gfx90a or pvc.",
)
manylinux_option = click.option(
    "--manylinux", metavar="YEAR", help="2014 builds for glibc 2.17.  [default: 2_28]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
targets_argument = click.argument("targets", nargs=-1, metavar="[PATH or TARGET]...")


def report(line: str) -> None:
    click.echo(line, err=True)
