"""Get a project of either kind ready to build."""

from collections.abc import Sequence

from gpuwheel.bazel.launch import Bazel
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project


def make_ready(
    project: Project, bazel: Bazel, patterns: Sequence[str], flags: Sequence[str], dry_run: bool
) -> tuple[Bazel, Plan]:
    """Returns a Bazel that knows of all that has been locked meanwhile."""
    if not project.source:
        return bazel, project.plan(bazel, patterns)
    from gpuwheel.project.existing import prepare

    if dry_run:
        return bazel, prepare.plan_for(project, prepare.guess(project))
    # Nothing is written into the project, so its build requirements are locked in the cache.
    prepared = prepare.prepare(project, bazel, flags, lock=project.catalog.locks[-2])
    return prepared.bazel, prepared.plan
