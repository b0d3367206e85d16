"""Plan the cells of a build, from the catalog's answers.

rules/matrix.bzl looks up the same answers. Planning ahead lets `pytools` refuse mistakes before any
download, and name the cells of `--dry-run` and of a failed build.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from packaging.version import Version

from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import (
    DEFAULT_TORCH,
    bundle_conflict,
    choose_torch,
    manylinux_conflicts,
    platform_conflict,
)
from gpuwheel.catalog.upstream import UpstreamWheel
from gpuwheel.common.errors import FetchError, UsageError, unknown
from gpuwheel.common.limits import check_cells
from gpuwheel.common.platforms import HOST
from gpuwheel.project.archs import archs_for
from gpuwheel.project.axes import Axes
from gpuwheel.project.cell import Cell
from gpuwheel.project.names import locked_torch
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.wheel_names import check_projects


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    #: Cell -> why it cannot exist.
    skipped: dict[Cell, str]
    #: Config -> its architectures.
    archs: dict[str, list[str]]
    #: The request, less the values that no cell has, whose SDKs Bazel then never fetches.
    axes: Axes
    #: False if the wheels get no label, whatever the setting, since they would not import.
    has_label: bool = True

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(cell.target.label for cell in self.cells))


class NoCellError(UsageError):
    def __init__(self, skipped: dict[Cell, str]) -> None:
        reasons = "".join(f"\n  {cell}: {reason}" for cell, reason in skipped.items())
        super().__init__(
            f"no requested cell can exist:{reasons}\n  `pytools configs` shows what fits."
        )
        self.skipped = skipped


class NoWheelError(UsageError):
    """No target supports any of the configs."""


def supported_configs(target: WheelTarget, catalog: Catalog) -> Sequence[str]:
    """Return the configs that a target supports, its default first."""
    for name in target.configs:
        if name not in catalog.configs:
            raise unknown("config", name, catalog.configs, f" (in `configs` of {target.label})")
    return target.configs or list(catalog.configs)


def make_plan(
    targets: Sequence[WheelTarget], axes: Axes, settings: Settings, catalog: Catalog
) -> Plan:
    candidates = dict(pair for target in targets for pair in _candidates(target, axes, catalog))
    for cell, conflict in candidates.items():
        if not (conflict or cell.pure):
            conflicts = manylinux_conflicts(catalog.configs[cell.config])
            candidates[cell] = conflicts.get(settings.manylinux)
    cells = [cell for cell, conflict in candidates.items() if not conflict]
    skipped = {cell: conflict for cell, conflict in candidates.items() if conflict}
    if not cells:
        raise NoCellError(skipped) if skipped else NoWheelError(_nothing_to_build(targets, axes))
    check_cells(len(cells))
    for cell in cells:
        if problem := catalog.lacks_sdk(catalog.configs[cell.config]):
            raise FetchError(problem)
    check_projects(cells, settings.local_version)
    every = list(catalog.configs.values())
    archs = {c.config: archs_for(catalog.configs[c.config], axes.arch_words, every) for c in cells}
    used = replace(
        axes,
        configs=tuple(name for name in axes.configs if name in archs),
        pythons=tuple(p for p in axes.pythons if any(cell.python == p for cell in cells)),
        torches=tuple(t for t in axes.torches if any(_release(cell) == t for cell in cells)),
        platforms=tuple(p for p in axes.platforms if any(cell.platform == p for cell in cells)),
    )
    return Plan(cells, skipped, archs, used)


def _release(cell: Cell) -> str:
    return (cell.torch or "").partition("+")[0]


def _candidates(
    target: WheelTarget, axes: Axes, catalog: Catalog
) -> Iterator[tuple[Cell, str | None]]:
    """Yield each cell, with the reason that it cannot exist, if there is one."""
    supported = supported_configs(target, catalog)
    prebuilt = _upstream_wheels(target.upstream, catalog)
    if unlocked := sorted(target.prebuilt - set(catalog.upstreams)):
        raise FetchError(f"{unlocked[0]} is not locked. Run `pytools lock`.")
    views = [catalog.on(platform) for platform in axes.platforms]
    for config, own, python in product(axes.configs or supported[:1], views, axes.pythons):
        cell = Cell(target, config, python, None, prebuilt.get(python.name), own.platform)
        if config not in supported:
            if target.named:
                yield cell, f"it supports only {', '.join(supported)}"
        elif cell.platform != HOST and (target.upstream or target.is_bundle):
            yield cell, f"a {'bundle' if target.is_bundle else 'repacked_wheel'} is only for {HOST}"
        elif conflict := platform_conflict(own, catalog.configs[config], python):
            yield cell, conflict
        elif target.upstream and not cell.prebuilt:
            yield cell, f"{target.upstream} has wheels only for Python {', '.join(prebuilt)}"
        elif not target.uses_torch:
            yield cell, None
        elif target.is_bundle:
            yield from _bundle_with_torch(cell, axes.torches, own)
        else:
            yield from _with_torch(cell, axes.torches, own)


def _bundle_with_torch(
    cell: Cell, requested: Sequence[str], catalog: Catalog
) -> Iterator[tuple[Cell, str | None]]:
    own = cell.target.torch
    releases = requested or ([locked_torch(own, catalog)] if own else [])
    config = cell.torch_config(catalog)
    for each, unfit in _with_torch(replace(cell, config=config.name), releases, catalog):
        conflict = unfit or (bundle_conflict(catalog, config, str(each.torch)) if own else None)
        if own and not conflict and f"torch=={each.torch}" not in catalog.upstreams:
            raise FetchError(
                f"the wheels of torch {each.torch} are not locked. Run `pytools lock "
                f"{cell.target.label} --config={cell.config} --torch={_release(each)}`."
            )
        yield replace(each, config=cell.config), conflict


def _upstream_wheels(release: str | None, catalog: Catalog) -> dict[str, UpstreamWheel]:
    if release and release not in catalog.upstreams:
        raise FetchError(f"{release} is not locked. Run `pytools lock --upstream={release}`.")
    return catalog.upstreams[release] if release else {}


def _with_torch(
    cell: Cell, requested: Sequence[str], catalog: Catalog
) -> list[tuple[Cell, str | None]]:
    config = catalog.configs[cell.config]
    if config.torch_index:
        builds = list(map(config.torch_build, requested)) or catalog.torches
        if not any(b in catalog.torches and b.endswith(f"+{config.name}") for b in builds):
            option = f"--config={config.name} --torch={','.join(requested) or 'RELEASE'}"
            option += "" if cell.platform == HOST else f" --platform={cell.platform}"
            raise FetchError(
                f"that torch is not locked for {config.name}. Run `pytools lock {option}`."
            )
    releases = requested or [DEFAULT_TORCH]
    choices = [choose_torch(catalog, config, cell.python, release) for release in releases]
    cells = [(replace(cell, torch=choice.build), choice.conflict) for choice in choices]
    return [(each, conflict or stable_torch_conflict(each)) for each, conflict in cells]


def stable_torch_conflict(cell: Cell) -> str | None:
    oldest = cell.target.stable_torch
    is_older = oldest and Version(str(cell.torch)).release[:2] < Version(oldest).release
    return f"its `stable_torch` needs torch {oldest} or newer" if is_older else None


def _nothing_to_build(targets: Sequence[WheelTarget], axes: Axes) -> str:
    if targets:
        offers = "".join(f"\n  {t.label} supports {', '.join(t.configs)}" for t in targets)
        return f"no wheel here supports {', '.join(axes.configs)}:{offers}"
    return "found no gpu_wheel to build. Those tagged `manual` must be named, like //:wheel."
