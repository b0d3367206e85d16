"""Prepare a listed package, with the wheels of those others that its build requires."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpuwheel.bazel.events import INSPECTIONS, round_group
from gpuwheel.common.errors import BuildError
from gpuwheel.project.existing.prepare import Prepared, depth_above, prepare
from gpuwheel.project.recording.rounds import record
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import Runs
from gpuwheel.project.settings.model import ROW_AXES
from gpuwheel.project.wheelhouse.package import ListedPackage
from gpuwheel.project.wheelhouse.steps import Steps


@dataclass
class NeedsPackages(Exception):
    """A build requires packages of the list, and has not been given their wheels."""

    packages: list[ListedPackage]


def prepare_package(
    steps: Steps,
    package: ListedPackage,
    runs: Runs,
    recordings: Recordings | None,
    inspects: bool,
    users: Sequence[str] = (),
    may_compile: bool = True,
) -> Prepared:
    """Prepare a package, after building those of the list that its build requires.

    `users` are the packages that are waiting for this one.
    """
    needs: dict[str, Prepared] = {}
    unavailable = [*users, package.name]

    def check(requires: Sequence[str]) -> None:
        if wanted := _listed_among(steps, requires, [*unavailable, *needs]):
            raise NeedsPackages(wanted)

    while True:
        first_round = round_group(depth_above(needs.values()), 0)
        group = INSPECTIONS if inspects or not recordings else first_round
        try:
            return prepare(runs, group, steps.pinner.lock, list(needs.values()), check)
        except NeedsPackages as error:
            if not may_compile:
                raise
            for other in error.packages:
                runs.project.store.report(f"{package.name}: its build needs {other.name}")
                needs[other.name] = _build_for(steps, other, runs, recordings, unavailable)
            runs.reload()


def _build_for(
    steps: Steps,
    package: ListedPackage,
    user: Runs,
    recordings: Recordings | None,
    users: list[str],
) -> Prepared:
    """Get a package ready in the cells of another that is built against it."""
    theirs = user.project.settings
    axes = (*ROW_AXES, "arch", "arch_is_default", "matrix", "row", "row_env")
    settings = replace(package.settings(*theirs.config), **{a: getattr(theirs, a) for a in axes})
    runs = user.for_project(package.project(settings, steps.pinner))
    prepared = prepare_package(steps, package, runs, recordings, inspects=False, users=users)
    if recordings:
        record(runs, prepared.plan, recordings, prepared.found)
    return prepared


def _listed_among(steps: Steps, requires: Sequence[str], apart: list[str]) -> list[ListedPackage]:
    found = {}
    for requirement in map(Requirement, requires):
        name = canonicalize_name(requirement.name)
        if name in steps.errors and name not in [*steps.packages, *apart]:
            raise BuildError(f"its build needs {name}, which has failed.")
        package = steps.packages.get(name)
        if package and package.name not in apart and package.meets(requirement):
            found[package.name] = package
    return list(found.values())
