"""gpuwheel's side. Each case sets up its own state, so that any can be the first of a run."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from generated import write_project
from gpuwheel.project.project import Project
from measure import Cost, measure
from record import Record
from support.project import PYTOOLS
from support.servers import Nginx
from workloads import ARCH, CONFIG, JOBS, PYTHONS, TORCH, Workload

_REPEATS = 15


@dataclass(frozen=True)
class Checkout:
    folder: Path
    disk_cache: Path
    target: str
    #: Settings, by the names of the options.
    flags: dict[str, str]

    def arguments(self) -> list[str]:
        return [self.target, *(f"--{name}={value}" for name, value in self.flags.items())]

    def build(self, *options: str) -> Cost:
        command = [*PYTOOLS, "build", "--json", *self.arguments(), *options]
        cost, done = measure(command, self.folder, os.environ)
        result = json.loads(done.stdout)
        counts = {name: result[name] for name in ("compiles", "cache_hits")}
        return replace(cost, counts=counts | {"wheels": len(result["wheels"])})

    def bare_bazel(self) -> Cost:
        """The Bazel that `pytools` would start, with no Python before it."""
        bazel = Project.open(self.folder, self.flags, print).bazel()
        return measure([*bazel.command, "build", self.target], self.folder, bazel.environment)[0]

    def pytools(self, *arguments: str) -> None:
        measure([*PYTOOLS, *arguments], self.folder, os.environ)


@contextmanager
def _checkout(
    work: Path, write: Callable[[Path], None], target: str, cache: str, **flags: str
) -> Iterator[Checkout]:
    """A new folder, with its downloads done and no Bazel server."""
    made = Checkout(work / "checkout", work / cache, target, {"arch": ARCH} | flags)
    shutil.rmtree(made.folder, ignore_errors=True)
    write(made.folder)
    settings = f"build --disk_cache='{made.disk_cache}'\n"
    (made.folder / ".bazelrc").write_text(settings, encoding="utf-8")
    made.pytools("fetch", *made.arguments())
    made.pytools("bazel", "clean", "--expunge")
    try:
        yield replace(made, flags=made.flags | {"jobs": str(JOBS)})
    finally:
        made.pytools("bazel", "clean", "--expunge")


def _cold(checkout: Checkout, *options: str) -> Cost:
    shutil.rmtree(checkout.disk_cache, ignore_errors=True)
    return checkout.build(*options)


def _median(run: Callable[[], Cost]) -> Cost:
    """After as many runs again, since Bazel's server gets faster as Java compiles it."""
    costs = [run() for _ in range(2 * _REPEATS)][_REPEATS:]
    return sorted(costs, key=lambda cost: cost.wall)[_REPEATS // 2]


def run_workload(workload: Workload, record: Record) -> None:
    work, name = record.folder, f"{workload.name}/gpuwheel"
    storage = work / f"remote-{workload.name}"
    checkout = partial(
        _checkout, work, workload.for_gpuwheel, workload.target, config=CONFIG, torch=TORCH
    )
    matrix = partial(checkout, python=",".join(PYTHONS))
    warm = f"disk-{workload.name}"

    def one_python() -> Cost:
        with checkout("disk", python=PYTHONS[0]) as made:
            return _cold(made)

    def cold() -> Cost:
        # It fills the caches for the other cases, and the uploads count against it.
        shutil.rmtree(storage, ignore_errors=True)
        with Nginx(storage) as server, matrix(warm) as made:
            return _cold(made, f"--remote-cache={server.address}")

    def remote() -> Cost:
        with Nginx(storage) as server, matrix("disk") as made:
            return _cold(made, f"--remote-cache={server.address}", "--remote-read-only")

    def edit() -> Cost:
        with matrix(warm) as made:
            made.build()
            with (made.folder / workload.kernel).open("a", encoding="utf-8") as kernel:
                kernel.write(f"\n__global__ void edited(long* x) {{ *x = {time.time_ns()}; }}\n")
            return made.build()

    def unchanged(run: Callable[[Checkout], Cost]) -> Cost:
        with matrix(warm) as made:
            return _median(partial(run, made))

    record.case(f"{name}/one-python", one_python)
    record.case(f"{name}/cold", cold)
    record.case(f"{name}/remote", remote)
    record.case(f"{name}/edit", edit)
    record.case(f"{name}/unchanged", partial(unchanged, Checkout.build))
    record.case(f"{name}/unchanged-bare-bazel", partial(unchanged, Checkout.bare_bazel))


def run_scaling(record: Record) -> None:
    def case(sources: int, configs: Sequence[str], pythons: Sequence[str]) -> Cost:
        write = partial(write_project, sources=sources)
        flags = {"config": ",".join(configs), "python": ",".join(pythons)}
        with _checkout(record.folder, write, "//:wheel", "disk", **flags) as made:
            return _cold(made)

    record.case("scaling/base", partial(case, 20, [CONFIG], PYTHONS[:2]))
    record.case("scaling/sources", partial(case, 200, [CONFIG], PYTHONS[:2]))
    many = ["cu121", "cu124", "cu128", "cu130"], [*PYTHONS, "3.13"]
    record.case("scaling/cells", partial(case, 20, *many))
