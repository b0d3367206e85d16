"""The results so far, kept on disk so that a run can be stopped and resumed."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click

from gpuwheel.common.files import write_text
from measure import Cost, median


class Record:
    def __init__(self, folder: Path, runs: int) -> None:
        self.folder, self._runs = folder, runs
        self._path = folder / "results.json"
        stored = json.loads(self._path.read_text(encoding="utf-8")) if self._path.exists() else {}
        self.costs = {name: Cost(**fields) for name, fields in stored.items()}

    def case(self, name: str, run: Callable[[], Cost]) -> None:
        """Run a case, unless its result is here already."""
        if name not in self.costs:
            click.echo(f"{name} ...", err=True)
            self.costs[name] = cost = run()
            self._save()
            click.echo(f"{name}: {cost.wall:.1f} s {cost.counts or ''}", err=True)

    def repeated(self, name: str, run: Callable[[], Cost]) -> None:
        """Run a case several times, and give its name to the median."""
        names = [f"{name}/{number + 1}" for number in range(self._runs)]
        for each in names:
            self.case(each, run)
        self.costs[name] = median([self.costs[each] for each in names])

    def forget(self, prefix: str) -> None:
        self.costs = {n: cost for n, cost in self.costs.items() if not n.startswith(prefix)}
        self._save()

    def _save(self) -> None:
        stored = {name: asdict(cost) for name, cost in self.costs.items()}
        write_text(self._path, json.dumps(stored, indent=1))
