"""Plan the cells of a build, from the catalog's answers.

rules/matrix.bzl looks up the same answers. Planning ahead lets `pytools` refuse mistakes before any
download, and name the cells of `--dry-run` and of a failed build.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpuwheel.actions.wheel.core_metadata import check_installable, parse_metadata
from gpuwheel.actions.wheel.manifest import Bundle
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.actions.wheel.versioning import Versioning
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import (
    DEFAULT_TORCH,
    choose_torch,
    config_for_bundled_torch,
    manylinux_conflicts,
)
from gpuwheel.catalog.python import Python
from gpuwheel.catalog.upstream import UpstreamWheel
from gpuwheel.common.errors import FetchError, UsageError, unknown
from gpuwheel.common.limits import check_cells
from gpuwheel.project.archs import archs_for
from gpuwheel.project.axes import Axes
from gpuwheel.project.names import locked_torch
from gpuwheel.project.settings.model import Settings


@dataclass(frozen=True)
class Cell:
    target: WheelTarget
    config: str
    python: Python
    torch: str | None
    #: The wheel that it repacks.
    prebuilt: UpstreamWheel | None = None

    @property
    def pure(self) -> bool:
        return not self.target.has_extensions and (not self.prebuilt or self.prebuilt.pure)

    @property
    def abi_tag(self) -> str:
        if not self.target.has_extensions:
            return self.prebuilt.abi_tag if self.prebuilt else "none"
        stable = self.target.abi3 <= set(self.python.abi3) and not self.prebuilt
        return "abi3" if stable else self.python.abi_tag

    @property
    def one_python(self) -> bool:
        """Whether no other Python has the same wheel."""
        return self.abi_tag == self.python.abi_tag

    def is_of(self, bundle: Bundle) -> bool:
        """Return whether the bundle is this cell's. Under a `select`, it may lack the torch."""
        same = (bundle.target, bundle.config, bundle.python)
        ours = (self.target.label, self.config, self.python.name)
        return same == ours and bundle.torch in (None, self.torch)

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        return f"{self.target.label} ({self.config}, Python {self.python.name}{torch})"


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    #: Cell -> why it cannot exist.
    skipped: dict[Cell, str]
    #: Config -> its architectures.
    archs: dict[str, list[str]]
    #: The request, less the values that no cell has, whose SDKs Bazel then never fetches.
    axes: Axes

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(cell.target.label for cell in self.cells))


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
        raise UsageError(_nothing_to_build(targets, skipped, axes))
    check_cells(len(cells))
    for cell in cells:
        if problem := catalog.lacks_sdk(catalog.configs[cell.config]):
            raise FetchError(problem)
    _check_projects([cell for cell in cells if not cell.target.is_bundle], settings.local_version)
    every = list(catalog.configs.values())
    archs = {c.config: archs_for(catalog.configs[c.config], axes.arch_words, every) for c in cells}
    used = replace(
        axes,
        configs=tuple(name for name in axes.configs if name in archs),
        pythons=tuple(p for p in axes.pythons if any(cell.python == p for cell in cells)),
        torches=tuple(t for t in axes.torches if any(_release(cell) == t for cell in cells)),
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
    for config in axes.configs or supported[:1]:
        for python in axes.pythons:
            cell = Cell(target, config, python, None, prebuilt.get(python.name))
            if config not in supported:
                if target.named:
                    yield cell, f"it supports only {', '.join(supported)}"
            elif target.upstream and not cell.prebuilt:
                yield cell, f"{target.upstream} has wheels only for Python {', '.join(prebuilt)}"
            elif not target.uses_torch:
                yield cell, None
            elif target.is_bundle:
                yield from _bundle_with_torch(cell, axes.torches, catalog)
            else:
                yield from _with_torch(cell, axes.torches, catalog)


def _bundle_with_torch(
    cell: Cell, requested: Sequence[str], catalog: Catalog
) -> Iterator[tuple[Cell, str | None]]:
    own = cell.target.torch
    releases = requested or ([locked_torch(own, catalog)] if own else [])
    fitted = config_for_bundled_torch(catalog.configs[cell.config])
    for each, conflict in _with_torch(replace(cell, config=fitted), releases, catalog):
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
            raise FetchError(
                f"that torch is not locked for {config.name}. Run `pytools lock {option}`."
            )
    releases = requested or [DEFAULT_TORCH]
    choices = [choose_torch(catalog, config, cell.python, release) for release in releases]
    return [(replace(cell, torch=choice.build), choice.conflict) for choice in choices]


def _nothing_to_build(targets: Sequence[WheelTarget], skipped: dict[Cell, str], axes: Axes) -> str:
    if skipped:
        reasons = "".join(f"\n  {cell}: {reason}" for cell, reason in skipped.items())
        return f"no requested cell can exist:{reasons}\n  `pytools configs` shows what fits."
    if targets:
        offers = "".join(f"\n  {t.label} supports {', '.join(t.configs)}" for t in targets)
        return f"no wheel here supports {', '.join(axes.configs)}:{offers}"
    return "found no gpu_wheel to build. Those tagged `manual` must be named, like //:wheel."


def _check_projects(cells: Sequence[Cell], local_version: str) -> None:
    """Refuse wheels that pip could not install, and different wheels that would share a name."""
    projects = {
        target: read_project(target.pyproject, target.version, target.version_file, files=None)
        for target in dict.fromkeys(cell.target for cell in cells)
        if target.pyproject
    }
    metadata = {
        target: parse_metadata(bytes(project.as_rfc822())) for target, project in projects.items()
    }
    versioning = Versioning(local_version)
    by_name: dict[tuple[object, ...], Cell] = {}
    for cell in cells:
        target, project = cell.target, projects.get(cell.target)
        if project and not cell.pure:
            check_installable(metadata[target], cell.python.name, cell.torch)
        name = (
            (project.canonical_name, project.version) if project else target.label,
            cell.abi_tag,
            *versioning.label_parts(None if cell.pure else cell.config, cell.torch, "commit"),
        )
        first = by_name.setdefault(name, cell)
        same_build = replace(first, python=cell.python) == cell and not cell.one_python
        if not (first == cell or same_build or (cell.pure and first.target == target)):
            raise UsageError(
                f"{first} and {cell} would give different wheels with one file name.\n"
                f"  {_hint_for_collision(first, cell, local_version)}"
            )


def _hint_for_collision(first: Cell, second: Cell, local_version: str) -> str:
    if first.config != second.config and "{config}" not in local_version:
        return "Put {config} into the local version: --local-version='{config}'."
    if first.torch != second.torch and "{torch}" not in local_version:
        return "Put torch into the local version: --local-version='{config}.torch{torch}'."
    return "Build only one of them, or each into an --out folder of its own."
