"""A new copy of a project for gpuwheel's side, with its downloads done and no Bazel server."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.common.files import write_text
from gpuwheel.project.existing.source import home_of
from gpuwheel.project.project import Project
from measure import Cost, measure
from support.project import PYTOOLS
from support.recordings import NOT_REPLAYED, recorded_units
from workloads import ARCH, CONFIG, JOBS

#: Each project with the settings whose downloads are done -> the lock that this has left, if any.
_fetched: dict[tuple[object, ...], str] = {}


@dataclass(frozen=True)
class Checkout:
    folder: Path
    disk_cache: Path
    #: By the names of the options.
    settings: Mapping[str, str]
    target: str = ""

    @property
    def builds_itself(self) -> bool:
        return not (self.folder / "MODULE.bazel").exists()

    @property
    def options(self) -> list[str]:
        options = [f"--{name}={value}" for name, value in self.settings.items() if value]
        return [*options, self.target] if self.target else options

    def build(self, *more: str) -> Cost:
        command = [*PYTOOLS, "build", "--json", f"--jobs={JOBS}", *self.options, *more]
        command += ["--", f"--disk_cache={self.disk_cache}"]
        cost, done = measure(command, self.folder, os.environ)
        counts = {"compiles": json.loads(done.stdout)["compiles"]}
        if self.builds_itself:
            own = re.search(rf"(\d+) compiles? {NOT_REPLAYED}", done.stderr)
            kernels = sum(unit.source.endswith(".cu") for unit in recorded_units(self.folder))
            counts |= {"not_replayed": int(own[1]) if own else 0, "kernel_actions": kernels}
        return replace(cost, counts=counts)

    def cold(self, *more: str) -> Cost:
        shutil.rmtree(self.disk_cache, ignore_errors=True)
        return self.build(*more)

    def edited(self, file: str, line: str, *more: str) -> Cost:
        """Append a line, in which `%d` becomes a new number, and build."""
        with (self.folder / file).open("a", encoding="utf-8") as stream:
            stream.write(f"\n{line % time.time_ns()}\n")
        return self.build(*more)

    def bare_bazel(self) -> Cost:
        """The Bazel that `pytools` would start, with no Python before it."""
        bazel = Project.open(self.folder, self.settings, print).bazel()
        command = [*bazel.command, "build", f"--disk_cache={self.disk_cache}", "//:wheel"]
        return measure(command, self.folder, bazel.environment)[0]

    def forget(self) -> None:
        home = home_of(self.folder)
        workspace = home / "workspace" if self.builds_itself else self.folder
        measure([*PYTOOLS, "bazel", "clean", "--expunge"], workspace, os.environ)
        for folder in filter(Path.is_dir, home.glob("*")):
            shutil.rmtree(folder)


@contextmanager
def checkout(
    write: Callable[[Path], None], folder: Path, disk_cache: Path, **settings: str
) -> Iterator[Checkout]:
    made = Checkout(folder, disk_cache, {"config": CONFIG, "arch": ARCH} | settings)
    shutil.rmtree(folder, ignore_errors=True)
    write(folder)
    lock = home_of(folder) / "workspace/pytools.lock"
    if (key := (write, *made.options)) not in _fetched:
        measure([*PYTOOLS, "fetch", *made.options], folder, os.environ)
        _fetched[key] = lock.read_text(encoding="utf-8") if made.builds_itself else ""
        made.forget()
    shutil.rmtree(home_of(folder), ignore_errors=True)  # A killed run may have left recordings.
    if text := _fetched[key]:
        # The build would otherwise ask the index for its requirements, which the baseline has.
        write_text(lock, text)
    try:
        yield made
    finally:
        made.forget()
