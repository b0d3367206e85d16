"""gpuwheel's side of a CMake workload: `pytools build` in a folder with no BUILD file."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from cmake_workloads import CMakeWorkload
from gpuwheel.project.existing.source import home_of
from measure import Cost, measure
from record import Record
from support.project import PYTOOLS
from support.recordings import NOT_REPLAYED, recorded_units
from support.servers import Nginx
from workloads import ARCH, CONFIG, JOBS

Build = Callable[..., Cost]
#: Each workload's name with the Pythons whose downloads are done.
_fetched: set[tuple[str, ...]] = set()


def run_cmake_workload(workload: CMakeWorkload, record: Record) -> None:
    work, name = record.folder, f"{workload.name}/gpuwheel"
    storage, warm = work / f"remote-{workload.name}", work / f"disk-{workload.name}"
    first, empty = workload.pythons[:1], work / "disk"
    kept = ExitStack()
    built: Build | None = None

    def cold() -> Cost:
        # It fills the caches for the other cases, and the uploads count against it.
        nonlocal built
        _remove(storage, warm)
        built = kept.enter_context(_checkout(workload, work / "one", warm, first))
        with Nginx(storage) as server:
            return built(f"--remote-cache={server.address}")

    def edit(file: str, line: str) -> Cost:
        nonlocal built
        if not built:  # The run was resumed after the cold case.
            built = kept.enter_context(_checkout(workload, work / "one", warm, first))
            built()
        with (work / "one" / file).open("a", encoding="utf-8") as stream:
            stream.write(f"\n{line % time.time_ns()}\n")
        return built()

    def remote() -> Cost:
        _remove(empty)
        with Nginx(storage) as server, _checkout(workload, work / "two", empty, first) as build:
            return build(f"--remote-cache={server.address}", "--remote-read-only")

    def matrix() -> Cost:
        _remove(empty)
        with _checkout(workload, work / "one", empty, workload.pythons) as build:
            return build()

    kernel = "__global__ void edited(long* x) { *x = %d; }"
    with kept:
        record.case(f"{name}/cold", cold)
        record.case(f"{name}/edit-kernel", partial(edit, workload.kernel, kernel))
        record.case(f"{name}/edit-python", partial(edit, workload.python_file, "EDITED = %d"))
    record.case(f"{name}/remote", remote)
    if workload.pythons[1:]:
        record.case(f"{name}/matrix", matrix)


@contextmanager
def _checkout(
    workload: CMakeWorkload, folder: Path, disk_cache: Path, pythons: Sequence[str]
) -> Iterator[Build]:
    """A new folder, with its downloads done and no Bazel server."""
    home = home_of(folder)
    options = [f"--config={CONFIG}", f"--arch={ARCH}", f"--python={','.join(pythons)}"]
    options += [f"--conda={workload.conda}"] if workload.conda else []
    options += [f"--env=CMAKE_ARGS={workload.cmake_args}"] if workload.cmake_args else []

    def forget() -> None:
        measure([*PYTOOLS, "bazel", "clean", "--expunge"], home / "workspace", os.environ)
        _remove(*filter(Path.is_dir, home.iterdir()))

    def build(*more: str) -> Cost:
        command = [*PYTOOLS, "build", "--json", f"--jobs={JOBS}", *options, *more]
        cost, done = measure([*command, "--", f"--disk_cache={disk_cache}"], folder, os.environ)
        own = re.search(rf"(\d+) compiles? {NOT_REPLAYED}", done.stderr)
        counts = {
            "compiles": json.loads(done.stdout)["compiles"],
            "not_replayed": int(own[1]) if own else 0,
            "kernel_actions": sum(u.source.endswith(".cu") for u in recorded_units(folder)),
        }
        return replace(cost, counts=counts)

    _remove(folder)
    workload.write(folder)
    if (key := (workload.name, *pythons)) not in _fetched:
        measure([*PYTOOLS, "fetch", *options], folder, os.environ)
        _fetched.add(key)
        forget()
    shutil.rmtree(home, ignore_errors=True)  # A killed run may have left recordings.
    try:
        yield build
    finally:
        forget()


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
