"""Take each package of a wheelhouse through the steps of a command, in one Bazel server.

The packages take turns, since each has its own torch and architectures, and those are flags of a
whole run of Bazel.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import product

from gpuwheel.bazel.query import WheelTarget
from gpuwheel.common.errors import GpuwheelError, UsageError
from gpuwheel.common.platforms import HOST
from gpuwheel.common.words import listed
from gpuwheel.project import names
from gpuwheel.project.cell import Cell
from gpuwheel.project.existing.prepare import guess, plan_for
from gpuwheel.project.plan import NoCellError, Plan
from gpuwheel.project.planning import own_builds
from gpuwheel.project.project import Project
from gpuwheel.project.recording.store import Recordings
from gpuwheel.project.runs import Runs
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.wheelhouse.house import Wheelhouse
from gpuwheel.project.wheelhouse.package import ListedPackage
from gpuwheel.project.wheelhouse.pins import Pinner
from gpuwheel.project.wheelhouse.reasons import reason_for


@dataclass(frozen=True)
class PackagePart:
    """One package under one config, in one row of any matrix."""

    package: ListedPackage
    project: Project
    #: A guess, until the package has been prepared.
    plan: Plan


@dataclass
class Steps:
    house: Wheelhouse
    #: It has the Bazel, and collects the actions of all the packages.
    runs: Runs
    pinner: Pinner
    verbose: bool = False
    packages: dict[str, ListedPackage] = field(default_factory=dict)
    #: Each cell that has failed, with the reason.
    failed: dict[Cell, str] = field(default_factory=dict)
    #: The first failure of each package.
    errors: dict[str, GpuwheelError] = field(default_factory=dict)

    def open_parts(self) -> list[PackagePart]:
        """Download every package, and plan its cells with no toolchain."""
        self.open_packages()
        return self.parts()

    def open_packages(self) -> None:
        for each in self.house.listed:
            package = ListedPackage.named(self.house, each)
            if not (rows := package.rows()):
                continue
            with self.failing(package, rows):
                package = package.with_source(each, self.pinner)
            if package.source and self.packages.setdefault(package.name, package) is not package:
                raise UsageError(f"{package.name} is listed twice. Keep one, or build them apart.")
        if not (self.packages or self.errors):
            raise UsageError("the markers of the list leave no package for these Pythons.")
        unused = self.house.tables.keys() - {*self.packages, *self.errors}
        for name, package in self.packages.items():
            similar = [] if name in self.house.tables else get_close_matches(name, unused, 1, 0.85)
            typos = [
                f"{name} has no table. Did [tool.pytools.packages.{x}] mean it?" for x in similar
            ]
            for warning in package.warnings() + typos:
                self.house.project.store.report(f"warning: {warning}")

    def parts(self) -> list[PackagePart]:
        return [part for package in self.packages.values() for part in self._parts_of(package)]

    def _parts_of(self, package: ListedPackage) -> list[PackagePart]:
        parts = []
        for row in package.rows():
            with self.failing(package, [row]):
                project = package.project(row, self.pinner)
                try:
                    plan = plan_for(project, guess(project))
                except NoCellError as error:
                    plan = Plan([], error.skipped, {}, project.axes())
                parts.append(PackagePart(package, project, plan))
        native = [part for part in parts if not all(cell.pure for cell in part.plan.cells)]
        by_config = {part.project.settings.config: part.project.settings for part in native}
        labels = [settings.local_version for settings in by_config.values()]
        if any("{config}" not in label and labels.count(label) > 1 for label in labels):
            raise UsageError(
                f"the configs of {package.name} would give different wheels with one file name.\n"
                "  Put {config} into the local version, or build each into a folder of its own."
            )
        if parts and not any(part.plan.cells for part in parts):
            with self.failing(package, [part.project.settings for part in parts]):
                raise NoCellError(
                    {c: why for part in parts for c, why in part.plan.skipped.items()}
                )
            return []
        return parts

    @contextmanager
    def failing(
        self, package: ListedPackage, rows: Sequence[Settings], planned: Sequence[Cell] = ()
    ) -> Iterator[None]:
        """Note a failure for the package's cells. Only `keep-going` lets the command go on."""
        try:
            yield
        except GpuwheelError as error:
            catalog = self.house.project.catalog
            cells = planned or [
                Cell(WheelTarget(package.label(config)), config, python, None, platform=platform)
                for row in rows
                for config, platform in product(row.config, row.platform or [HOST])
                for python in (names.parse_python(word, catalog) for word in row.python)
            ]
            self.note_failure(package, cells, error)

    def note_failure(
        self, package: ListedPackage, cells: Sequence[Cell], error: GpuwheelError
    ) -> None:
        if error not in self.errors.values():
            self.failed |= dict.fromkeys(cells, reason_for(error))
            self.errors.setdefault(package.name, error)
        if not self.house.project.settings.keep_going:
            raise error
        if not error.above:
            self.house.project.store.report(f"error: {package.name}: {error}")

    @property
    def error(self) -> GpuwheelError | None:
        """What ends the command, with the exit code of the first failure."""
        if not self.errors:
            return None
        error = GpuwheelError(f"{listed(list(self.errors), most=20)} failed, as it says above.")
        error.exit_code = next(iter(self.errors.values())).exit_code
        return error

    def raise_if_failed(self) -> None:
        if error := self.error:
            raise error

    @contextmanager
    def running(self, part: PackagePart) -> Iterator[tuple[Runs, Recordings | None]]:
        """Set Bazel up for a part, and note a failure of the block."""
        runs = self.runs.for_project(part.project)
        with (
            self.failing(part.package, [part.project.settings], part.plan.cells),
            own_builds(runs, part.plan, self.verbose) as recordings,
        ):
            yield runs, recordings
