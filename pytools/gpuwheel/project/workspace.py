"""Find the project and the targets that the command line means."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuwheel.actions.pep517.tree import ARCHIVES, PROJECT_FILES
from gpuwheel.bazel.project_files import module_uses_gpuwheel, workspace_uses_gpuwheel
from gpuwheel.common.errors import UsageError
from gpuwheel.common.project_folders import ignored_paths, walk_project

_WORKSPACE_MARKS = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")


def find_workspace(start: Path) -> Path:
    folder = start.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / "MODULE.bazel").is_file() or workspace_uses_gpuwheel(candidate):
            return candidate
    raise UsageError(
        f"{folder} is not a project: it has no pyproject.toml or setup.py, and there is no "
        "MODULE.bazel in it or above it.\n  `pytools init` starts one."
    )


def existing_project(arguments: Sequence[str], any_folder: bool) -> Path | None:
    """Return the sdist, or the folder with no rules of ours, if the arguments name one.

    With `any_folder`, or beside other arguments, a folder of a workspace stands for that.
    """
    paths = [Path(argument) for argument in arguments if not _is_label(argument)]
    for path in paths if arguments else [Path.cwd()]:
        if path.is_file() and path.name.endswith(ARCHIVES):
            workspace = None
        elif any((path / name).is_file() for name in PROJECT_FILES):
            workspace = own_workspace(path.resolve())
        else:
            continue
        if not workspace and len(arguments) > 1:
            raise UsageError(f"{path} has no BUILD file, so it must be built on its own.")
        stands_for_it = any_folder or len(arguments) > 1 or workspace == path.resolve()
        if not workspace or not (stands_for_it or _packages([path.resolve()], workspace)):
            return path.resolve()
    return None


def own_workspace(folder: Path) -> Path | None:
    """Return the enclosing workspace if it uses gpuwheel. Many use Bazel for other ends."""
    for workspace in (folder, *folder.parents):
        if module_uses_gpuwheel(workspace) or workspace_uses_gpuwheel(workspace):
            return workspace
        if (workspace / "MODULE.bazel").is_file():
            break
    return None


def find_targets(arguments: Sequence[str], any_folder: bool = False) -> tuple[Path, list[str]]:
    """Return the workspace and absolute target patterns. Labels belong to the paths' project.

    With `any_folder`, it is no error that there are no targets.
    """
    labels = [argument for argument in arguments if _is_label(argument)]
    folders = [_folder(argument) for argument in arguments if argument not in labels]
    here = folders[0] if folders else Path.cwd().resolve()
    workspace = find_workspace(here)
    if others := [folder for folder in folders if find_workspace(folder) != workspace]:
        raise UsageError(f"{here} and {others[0]} are different projects. Build one at a time.")
    if labels and len(folders) > 1:
        raise UsageError("beside a target, a path only says which project. Give at most one.")
    if labels:
        return workspace, [_absolute(label, _package(here, workspace)) for label in labels]
    packages = _packages(folders or [here], workspace)
    if not (packages or any_folder):
        raise UsageError(
            f"there is no BUILD file in {here} or below it. Write one with a gpu_wheel."
        )
    return workspace, [f"//{package}:all" for package in dict.fromkeys(packages)]


def _packages(tops: Sequence[Path], workspace: Path) -> list[str]:
    return [
        _package(folder, workspace)
        for top in tops
        for folder, files in own_folders(top, workspace)
        if {"BUILD", "BUILD.bazel"} & set(files)
    ]


def own_folders(top: Path, workspace: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield the project's own folders, each with the names of its files.

    Bazel's `//...` would also load the BUILD files of a virtual environment, which may well hold
    gpuwheel itself, and those of vendored projects.
    """
    ignored = ignored_paths(workspace)
    return walk_project(top, lambda p: p in ignored or p.name.startswith("."), _WORKSPACE_MARKS)


def _is_label(argument: str) -> bool:
    if os.path.exists(argument) and not argument.startswith("//"):
        return False
    return argument.startswith(("//", "@")) or ":" in argument or argument.endswith("...")


def _folder(argument: str) -> Path:
    path = Path(argument)
    if not path.is_dir():
        raise no_such_path(argument)
    return path.resolve()


def no_such_path(argument: str) -> UsageError:
    if re.fullmatch(r"\w[\w.-]*", argument) and not os.path.exists(argument):
        return UsageError(
            f"./{argument} does not exist. For a folder or an sdist, give its path. To download "
            f"the package of that name, give its version too: {argument}==VERSION."
        )
    problem = "is not a folder" if os.path.exists(argument) else "does not exist"
    return UsageError(
        f"{argument} {problem}. Name a project's folder, an sdist, or a target like //:wheel."
    )


def _package(folder: Path, workspace: Path) -> str:
    return "/".join(folder.relative_to(workspace).parts)


def _absolute(label: str, package: str) -> str:
    if '"' in label:
        raise UsageError(f"{label} is not a valid target.")
    label = re.sub(r"^@{1,2}//", "//", label)
    if not label.startswith(("//", "@")):
        label = f"//{package}{'/' if package and not label.startswith(':') else ''}{label}"
    if ":" not in label and not label.endswith("..."):
        label += ":" + label.rpartition("/")[2]
    return label
