"""Decide what a folder needs: a new project, or rules for the one that it holds."""

from pathlib import Path

from gpuwheel.actions.pep517.tree import PROJECT_FILES
from gpuwheel.bazel.events import INSPECTIONS
from gpuwheel.common.console import Report
from gpuwheel.common.errors import UsageError
from gpuwheel.project.existing.generate import LOAD
from gpuwheel.project.existing.prepare import prepare
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.init import files, new
from gpuwheel.project.init.deps import source_wheel_deps
from gpuwheel.project.project import Project
from gpuwheel.project.runs import Runs
from gpuwheel.project.settings.load import Flags
from gpuwheel.project.settings.packages import read_packages
from gpuwheel.project.starlark import call

_COMMENT = """\
# The project's own build says what is compiled and linked, and with which flags. With no `srcs`,
# it sees this folder as it is, with its git checkout.
"""


def start(folder: Path, flags: Flags, report: Report) -> list[str]:
    """Make the folder a gpuwheel project, and return a line about each file."""
    files.check_room(folder)
    if any((folder / name).exists() for name in PROJECT_FILES):
        return _for_existing(folder, flags, report)
    project = Project.open(folder, flags, report)
    settings = _settings(project, [*project.axes().configs] or ["cpu"])
    package = new.package_name(folder)
    return files.write_files(folder, files.common_files(package) | new.new_files(package), settings)


def _for_existing(folder: Path, flags: Flags, report: Report) -> list[str]:
    source = ExistingProject(folder, folder)
    project = Project.open_existing(source, flags, report)
    if source.name in read_packages(folder):
        raise UsageError(
            f"a BUILD file would go without [tool.pytools.packages.{source.name}]. `pytools build` "
            "can build the project as it is, with no `pytools init`."
        )
    names = source.files(project.settings.out)
    if nested := [name for name in names if name.endswith(("/BUILD", "/BUILD.bazel"))]:
        raise UsageError(
            f"{nested[0]} would hide its folder from the project's rules. `pytools build` can "
            "build the project as it is, with no `pytools init`."
        )
    if not project.settings.config and any(name.endswith(".cu") for name in names):
        report("The project has CUDA sources, so it is set up for cu124. --config names others.")
        project = Project.open_existing(source, {**flags, "config": "cu124"}, report)
    cached_lock = project.cached_lock
    with project.lock():
        prepared = prepare(Runs(project, project.bazel()), INSPECTIONS)
    configs = list(prepared.plan.archs)
    deps = source_wheel_deps(prepared.wheel.labels, prepared.plan, project.catalog, report)
    attributes = prepared.wheel.attributes() | {"deps": deps}
    rule = call("source_wheel", name="wheel", configs=configs, **attributes)
    written = files.common_files(folder.name) | {"BUILD": LOAD + _COMMENT + rule}
    if cached_lock.exists():
        written["pytools.lock"] = cached_lock.read_text(encoding="utf-8")
    settings = _settings(project, configs)
    torches = {cell.torch.partition("+")[0] for cell in prepared.plan.cells if cell.torch}
    return files.write_files(folder, written, settings | {"torch": sorted(torches)})


def _settings(project: Project, configs: list[str]) -> dict[str, object]:
    axes = project.axes()
    several_torches = len(axes.torches) > 1
    return {
        "config": configs,
        "python": [python.name for python in axes.pythons],
        "torch": axes.torches,
        "arch": project.settings.arch,
        "local-version": "{config}.torch{torch}" if several_torches else "",
    }
