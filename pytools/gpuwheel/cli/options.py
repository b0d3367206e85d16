"""Options that several commands share. Commands import the rest when they run, to start fast."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gpuwheel.cli import completion
from gpuwheel.common.console import Console
from gpuwheel.project.settings import values
from gpuwheel.project.settings.model import SETTINGS, default_text

Decorator = Callable[[Any], Any]

console = Console(sys.stderr)
report = console.report

JSON_FORMAT = 1
#: For commands that make no wheel: a version that needs no git, and under which no cells collide.
NO_WHEELS = {"local_version": "{config}.{torch}", "version_tag": ""}
AXES = ("config", "python", "torch", "platform")
#: The settings of a project's own build.
OWN_BUILD = ("way", "env", "build-requires", "conda")
_COMPLETIONS: dict[object, Any] = {
    values.WORDS.parse: completion.list_value,
    values.PLATFORM_NAMES.parse: completion.list_value,
    values.FOLDER.parse: completion.path,
}


class PassesFlagsToBazel(click.Command):
    """Gives the function all that follows `--` as `bazel_flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["bazel_flags"] = tuple(args[split + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- BAZEL_FLAGS...]"]


def setting_options(*keys: str) -> Decorator:
    """Add the option of each of these settings."""
    return _in_order([_setting_option(key) for key in keys])


def _setting_option(key: str) -> Decorator:
    setting = SETTINGS[key]
    names = [f"--{key}/--no-{key}" if setting.can_be_negated else f"--{key}", setting.short_option]
    text = (
        f"{setting.help}  [default: {default}]" if (default := default_text(key)) else setting.help
    )
    if setting.type is values.SWITCH:
        return click.option(*filter(None, names), is_flag=True, default=None, help=text)
    kind, choices = setting.type, setting.type.schema.get("enum")
    return click.option(
        *filter(None, names),
        multiple=kind.repeats,
        metavar=setting.metavar or kind.metavar,
        help=text,
        shell_complete=completion.one_of(choices) if choices else _COMPLETIONS.get(kind.parse),
    )


def _in_order(decorators: list[Decorator]) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
targets_argument = _in_order(
    [
        click.argument(
            "targets",
            nargs=-1,
            metavar="[PATH, TARGET or PACKAGE]...",
            shell_complete=completion.path,
        ),
        click.option(
            "--requirement",
            "-r",
            "lists",
            multiple=True,
            metavar="FILE",
            type=click.Path(path_type=Path),
            help="A requirements file that lists packages.",
            shell_complete=completion.path,
        ),
    ]
)
build_options = _in_order(
    [
        targets_argument,
        setting_options(*(key for key in SETTINGS if not key.startswith(("mirrors.", "test-")))),
        click.option("--dry-run", is_flag=True, help="List the cells, and build nothing."),
        click.option(
            "--no-cache", is_flag=True, help="Run every action again. Downloads are kept."
        ),
        click.option(
            "--verbose",
            "-v",
            is_flag=True,
            help="Show Bazel's output, and the project's own build.",
        ),
        click.option(
            "--timings", is_flag=True, help="Write a page that shows where the time went."
        ),
        json_option,
    ]
)


def warn_of_a_weak_sandbox() -> None:
    from gpuwheel.bazel.host import WEAK_SANDBOX, has_user_namespaces

    if not has_user_namespaces():
        report(f"warning: {WEAK_SANDBOX}\n  `pytools doctor` says how to fix that.")
