"""The rows of the table of wheels/popular. They are kept in the cache, so that a run can resume."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from gpuwheel.bazel.execution_log import Action
from gpuwheel.bazel.servers import running_bazels
from gpuwheel.common.files import write_text
from gpuwheel.common.paths import cache_dir
from gpuwheel.project.runs import Runs

BUILT, SAMPLED, RECORDED, STOPPED = "built", "sampled", "recorded", "stopped"
CHECKED = "checked"
_SHORTEST_MEASURE = 5


@dataclass
class Row:
    package: str
    config: str
    torch: str = ""
    state: str = ""
    detail: str = ""
    #: The commands that were recorded, those of them that have compiled, and those whose objects
    #: serve every Python.
    commands: int = 0
    compiles: int = 0
    shared: int = 0
    #: How much of a core an action has had, on average.
    core_share: float = 1.0
    #: The last CPU time of each action, in seconds. A resumed build takes most from the cache.
    times: dict[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, package: str, config: str) -> "Row":
        new = cls(package, config)
        return cls(**json.loads(new.path.read_bytes())) if new.path.exists() else new

    @property
    def path(self) -> Path:
        return cache_dir() / f"benchmark/popular/{self.package}-{self.config}.json"

    def write(self) -> None:
        write_text(self.path, json.dumps(asdict(self)))

    def add_times(self, actions: Iterable[Action], keys: set[str]) -> None:
        """Add the actions that have run. Given any keys, keep only those recorded compiles."""
        for action in actions:
            if not action.is_cache_hit:
                start, end = action.span
                requests = [word for word in action.arguments if "request" in word]
                name = action.label.rpartition(":")[2]
                self.times[name if action.source else f"{name} {requests}"] = (
                    end - start
                ) * self.core_share
        self.times = {
            name: t for name, t in self.times.items() if " " in name or name in (keys or self.times)
        }

    @property
    def cells(self) -> list[str]:
        state = self.state or "not run"
        state += f", {CHECKED}" if self.state == BUILT and self.detail.startswith(CHECKED) else ""
        of_all = "" if self.compiles == self.commands else f" of {self.commands}"
        figures = [self.compiles, self.shared, f"{sum(self.times.values()) / 60:.1f}"]
        compiles, shared, minutes = map(str, figures) if self.compiles else ("0", "", "")
        compiles = compiles + of_all if self.commands else ""
        return [self.package, f"`{self.config}`", self.torch, state, compiles, shared, minutes]


class CoreShare:
    """Measures the CPU time of a project's actions against their run time, from now on."""

    def __init__(self, runs: Runs) -> None:
        (pid,) = [each.pid for each in running_bazels() if each.workspace == runs.bazel.workspace]
        self._runs, self._server = runs, psutil.Process(pid)
        self._before = len(runs.actions), self._cpu_seconds()

    def read(self) -> float:
        """Return 0 if the cache has had nearly all."""
        count, cpu = self._before
        spans = [each.span for each in self._runs.actions[count:] if not each.is_cache_hit]
        seconds = sum(end - start for start, end in spans)
        return (self._cpu_seconds() - cpu) / seconds if seconds > _SHORTEST_MEASURE else 0.0

    def _cpu_seconds(self) -> float:
        times = self._server.cpu_times()
        return float(times.children_user + times.children_system)


def table(rows: Sequence[Row]) -> str:
    """Return the table of docs/reference/popular.md, and below it the rows' remarks."""
    headings = ["package", "config", "torch", "state", "compiles", "shared objects", "CPU-minutes"]
    first, *lines = (
        "".join(f"| {cell} " if cell else "| " for cell in cells) + "|"
        for cells in [headings, *(row.cells for row in rows)]
    )
    remarks = [
        f"{r.package}, {r.config}: {r.detail}" for r in rows if r.detail not in ("", CHECKED)
    ]
    return "\n".join([first, "|---|---|---|---|--:|--:|--:|", *lines, "", *remarks])
