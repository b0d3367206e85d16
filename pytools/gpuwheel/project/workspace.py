"""Find the project and the targets that the command line means."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuwheel.errors import UsageError
from gpuwheel.paths import cache_dir

# What marks a folder as an environment, or as another project.
_FOREIGN = {"pyvenv.cfg", "conda-meta", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"}


def find_workspace(start: Path) -> Path:
    folder = start.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / "MODULE.bazel").is_file():
            return candidate
    raise UsageError(
        f"{folder} is not in a gpuwheel project: there is no MODULE.bazel in it or above it.\n"
        "  Start from a copy of gpuwheel's examples/softmax."
    )


def find_targets(arguments: Sequence[str]) -> tuple[Path, list[str]]:
    """The workspace, and absolute target patterns. Labels belong to the project of the paths."""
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
    packages = [
        _package(folder, workspace)
        for top in folders or [here]
        for folder, files in own_folders(top, workspace)
        if {"BUILD", "BUILD.bazel"} & set(files)
    ]
    if not packages:
        raise UsageError(
            f"there is no BUILD file in {here} or below it. Write one with a gpu_wheel."
        )
    return workspace, [f"//{package}:all" for package in dict.fromkeys(packages)]


def own_folders(top: Path, workspace: Path) -> Iterator[tuple[Path, list[str]]]:
    """The project's own folders, each with the names of its files.

    Bazel's `//...` would also load the BUILD files of a virtual environment, which may well hold
    gpuwheel itself, and those of vendored projects.
    """
    ignore_file = workspace / ".bazelignore"
    lines = ignore_file.read_text(encoding="utf-8-sig").splitlines() if ignore_file.exists() else []
    ignored = {cache_dir(), *(workspace / line.strip() for line in lines)}
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        foreign = (
            folder in ignored or folder.name.startswith(".") or _FOREIGN & {*files, *subfolders}
        )
        if foreign and folder != top:
            subfolders.clear()
        else:
            yield folder, files
        subfolders.sort()


def _is_label(argument: str) -> bool:
    if os.path.isdir(argument) and not argument.startswith("//"):
        return False
    return argument.startswith(("//", "@")) or ":" in argument or argument.endswith("...")


def _folder(argument: str) -> Path:
    path = Path(argument)
    if not path.is_dir():
        problem = "is not a folder" if path.exists() else "does not exist"
        raise UsageError(
            f"{argument} {problem}. Name a project's folder, or a target like //:wheel."
        )
    return path.resolve()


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
