"""Complete the values of options in the shell."""

from collections.abc import Callable
from pathlib import Path

import click
from click.shell_completion import BashComplete, CompletionItem, add_completion_class


def list_value(_: click.Context, option: click.Parameter, typed: str) -> list[str]:
    """Complete the last word of a comma-separated list, from the current project's catalog."""
    from gpuwheel.catalog.catalog import Catalog
    from gpuwheel.common.errors import GpuwheelError
    from gpuwheel.common.platforms import PLATFORMS
    from gpuwheel.project.archs import base_archs
    from gpuwheel.project.workspace import own_workspace

    try:
        catalog = Catalog.load(own_workspace(Path.cwd()) or Path.cwd())
    except GpuwheelError:  # The command will say what is wrong.
        return []
    words = {
        "config": list(catalog.configs),
        "python": list(catalog.pythons),
        "torch": catalog.torch_releases,
        "platform": list(PLATFORMS),
        "arch": [arch for config in catalog.configs.values() for arch in base_archs(config)],
    }[str(option.name)]
    before, comma, last = typed.rpartition(",")
    return [before + comma + word for word in dict.fromkeys(words) if word.startswith(last)]


def path(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def one_of(choices: list[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda _, __, typed: [word for word in choices if word.startswith(typed)]


@add_completion_class
class _Bash(BashComplete):
    """Completes `--config=cu`, which bash splits so that click would take `=` for the value."""

    def get_completion_args(self) -> tuple[list[str], str]:
        before, typed = super().get_completion_args()
        return [word for word in before if word != "="], "" if typed == "=" else typed
