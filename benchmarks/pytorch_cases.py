"""PyTorch's own build, and the same cases for torch-scatter, whose build is a hundredth of it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from checkout import Checkout, checkout
from measure import Cost, measure, median
from pytorch_checks import check_wheels
from record import Record
from support.project import PYTOOLS
from support.sdks import ROOT
from workloads import TORCH, WORKLOADS

_FIRST, _SECOND = "3.12", "3.11"
_BUNDLE = "torch_from_source"
_REPEATS = 5

#: Gives a project that has no Bazel server, and nothing built but what its disk cache holds.
Start = Callable[[], AbstractContextManager[Checkout]]


def run_pytorch(record: Record) -> list[str]:
    """Run the cases, and return the results of the wheels' checks."""
    work = record.folder
    out = work / "pytorch-wheels"
    settings = {"python": _FIRST, "out": str(out)}
    torch = Checkout(ROOT, work / "disk-pytorch", settings, "//wheels:torch")
    bundle = replace(torch, target=f"//wheels:{_BUNDLE}")
    second = replace(torch, settings=settings | {"python": _SECOND})
    _run_cases(record, "pytorch/scatter", lambda: _scatter(record))
    for each in (bundle, second):
        fetch = ["fetch", f"--python={each.settings['python']}", each.target]
        measure([*PYTOOLS, *fetch], ROOT, os.environ)
    _run_cases(record, "pytorch", lambda: _afresh(torch))
    record.case("pytorch/torchvision", lambda: _after(torch, bundle))
    record.case("pytorch/second-python", lambda: _after(torch, second))
    (other,) = out.glob(f"torch-*-cp{_SECOND.replace('.', '')}-*.whl")
    return list(check_wheels(out / f"{_BUNDLE}-cpu-py{_FIRST}", _FIRST, other, _SECOND, work))


def _run_cases(record: Record, name: str, start: Start) -> None:
    def cold() -> Cost:
        with start() as made:
            return made.cold()

    def cached() -> Cost:
        with start() as made:
            return made.build()

    def unchanged() -> Cost:
        with start() as made:
            # The first fills the new server, and the second lets it settle.
            return median([made.build() for _ in range(2 + _REPEATS)][2:])

    def plan() -> Cost:
        with start() as made:
            made.build()
            command = [*PYTOOLS, "build", "--dry-run", *made.options]
            return median([measure(command, made.folder, os.environ)[0] for _ in range(_REPEATS)])

    for case in (cold, cached, unchanged, plan):
        record.case(f"{name}/{case.__name__}", case)


def _after(first: Checkout, then: Checkout) -> Cost:
    """Time a build that follows another, with nothing kept from a run of it that was stopped."""
    copy = first.disk_cache.with_name(f"{first.disk_cache.name}-copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(first.disk_cache, copy, copy_function=os.link)
    with _afresh(first):
        first.build()
        return replace(then, disk_cache=copy).build()


@contextmanager
def _afresh(made: Checkout) -> Iterator[Checkout]:
    made.forget()
    try:
        yield made
    finally:
        made.forget()


def _scatter(record: Record) -> AbstractContextManager[Checkout]:
    (workload,) = [each for each in WORKLOADS if each.name == "torch-scatter"]
    folder, disk = record.folder / "checkout", record.folder / "disk-beside-pytorch"
    cell = {"env": workload.env, "python": _FIRST, "torch": TORCH}
    return checkout(workload.for_gpuwheel, folder, disk, **cell)
