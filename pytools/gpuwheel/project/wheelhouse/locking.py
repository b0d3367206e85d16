"""Pin all that a wheelhouse needs, for `pytools lock`."""

from collections.abc import Sequence
from dataclasses import replace

from gpuwheel.catalog.locations import is_location
from gpuwheel.catalog.lock import read_lock
from gpuwheel.common.errors import unknown
from gpuwheel.project.locking import lock_sdks, without_stale_inputs
from gpuwheel.project.runs import Runs
from gpuwheel.project.wheelhouse.dependencies import prepare_package
from gpuwheel.project.wheelhouse.house import Wheelhouse
from gpuwheel.project.wheelhouse.package import ListedPackage
from gpuwheel.project.wheelhouse.pins import Pinner
from gpuwheel.project.wheelhouse.steps import Steps


def lock_wheelhouse(
    house: Wheelhouse, upstreams: Sequence[str], refresh: Sequence[str]
) -> list[str]:
    """Pin what the project's lock lacks and what `refresh` names, and return the entries' names."""
    lock = house.project.own_lock
    before = read_lock(lock)
    locations = set(filter(is_location, refresh))
    for entry in locations - set(before):
        raise unknown("lock entry", entry, filter(is_location, before))
    others = [name for name in refresh if name not in locations]
    lock_sdks(house.project, upstreams, others)
    with without_stale_inputs(house.project, refresh):
        house = replace(house, project=house.project.reloaded())
        runs = Runs(house.project, house.project.bazel())
        steps = Steps(house, runs, Pinner(house.project, lock, locations))
        steps.open_packages()
        for package in steps.packages.values():
            _lock_own_axes(package)
        for part in filter(lambda part: part.plan.cells, steps.parts()):
            with steps.running(part) as (own, recordings):
                prepare_package(steps, part.package, own, recordings, inspects=True)
        steps.raise_if_failed()
    return [entry for entry, pins in read_lock(lock).items() if before.get(entry) != pins]


def _lock_own_axes(package: ListedPackage) -> None:
    """Pin the configs and torch releases that only the package's table names."""
    for row in package.rows() if package.name in package.house.tables else []:
        project = replace(package.house.project.reloaded(), settings=row)
        lock_sdks(project, [], [])
