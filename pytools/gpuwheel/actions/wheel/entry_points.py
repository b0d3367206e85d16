"""The scripts and entry points of a [project] table."""

import re
from pathlib import Path

from pyproject_metadata import StandardMetadata

from gpuwheel.common.errors import UsageError

_DOTTED = r"\w+(\.\w+)*"
_FUNCTION = re.compile(rf" *{_DOTTED} *: *{_DOTTED} *(\[[^\]\n]*\])? *")
_COMMAND = re.compile(r"[^=/\[\n][^=/\n]*")
#: Each group that an installer makes commands of, and its own table in [project].
_SCRIPT_TABLES = {"console_scripts": "scripts", "gui_scripts": "gui-scripts"}


def check_scripts(project: StandardMetadata, pyproject: Path) -> None:
    """Refuse scripts that would otherwise fail only when the wheel is installed."""
    groups = _groups(project)
    for group, table in _SCRIPT_TABLES.items():
        for name, target in groups[group].items():
            if not _COMMAND.fullmatch(name):
                raise UsageError(
                    f"{pyproject}: {name!r} in [project.{table}] cannot be a command's name. "
                    "Use letters, digits, dots, dashes and underscores."
                )
            if not _FUNCTION.fullmatch(target):
                raise UsageError(
                    f"{pyproject}: the script {name!r} is {target!r}, which names no function. "
                    f'Write it in [project.{table}] as "package.module:function".'
                )


def entry_points_file(project: StandardMetadata) -> str:
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in _groups(project).items()
        if entries
    )


def _groups(project: StandardMetadata) -> dict[str, dict[str, str]]:
    """Return the entry points by group, merging the script tables and [project.entry-points]."""
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    for group, entries in project.entrypoints.items():
        groups[group] = groups.get(group, {}) | entries
    return groups
