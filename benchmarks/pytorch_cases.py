"""PyTorch's own build, and the same cases for torch-scatter, whose build is a hundredth of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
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


def run_pytorch(record: Record) -> list[str]:
    """Run the cases, and return the results of the wheels' checks."""
    work = record.folder
    out = work / "pytorch-wheels"
    settings = {"python": _FIRST, "out": str(out)}
    torch = Checkout(ROOT, work / "disk-pytorch", settings, "//wheels:torch")
    bundle = replace(torch, target=f"//wheels:{_BUNDLE}")
    second = replace(torch, settings=settings | {"python": _SECOND})
    with _scatter(record) as scatter:
        _run_cases(record, "pytorch/scatter", scatter)
    for each in (bundle, second):
        fetch = ["fetch", f"--python={each.settings['python']}", each.target]
        measure([*PYTOOLS, *fetch], ROOT, os.environ)
    _run_cases(record, "pytorch", torch)
    record.case("pytorch/torchvision", lambda: _after(torch, bundle))
    record.case("pytorch/second-python", lambda: _after(torch, second))
    # With its server running, the memory of a later benchmark would seem greater.
    measure([*PYTOOLS, "bazel", "shutdown"], ROOT, os.environ)
    (other,) = out.glob(f"torch-*-cp{_SECOND.replace('.', '')}-*.whl")
    return list(check_wheels(out / f"{_BUNDLE}-cpu-py{_FIRST}", _FIRST, other, _SECOND, work))


def _after(first: Checkout, then: Checkout) -> Cost:
    """Time a build that follows another, with nothing kept from a run of it that was stopped."""
    copy = first.disk_cache.with_name(f"{first.disk_cache.name}-copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(first.disk_cache, copy, copy_function=os.link)
    first.forget()
    first.build()
    return replace(then, disk_cache=copy).build()


def _run_cases(record: Record, name: str, made: Checkout) -> None:
    def cold() -> Cost:
        made.forget()
        return made.cold()

    def cached() -> Cost:
        made.forget()
        return made.build()

    def unchanged() -> Cost:
        made.build()
        return median([made.build() for _ in range(_REPEATS)])

    def plan() -> Cost:
        command = [*PYTOOLS, "build", "--dry-run", *made.options]
        return median([measure(command, made.folder, os.environ)[0] for _ in range(_REPEATS)])

    for case in (cold, cached, unchanged, plan):
        record.case(f"{name}/{case.__name__}", case)


@contextmanager
def _scatter(record: Record) -> Iterator[Checkout]:
    (workload,) = [each for each in WORKLOADS if each.name == "torch-scatter"]
    folder, disk = record.folder / "checkout", record.folder / "disk-beside-pytorch"
    cell = {"env": workload.env, "python": _FIRST, "torch": TORCH}
    with checkout(workload.for_gpuwheel, folder, disk, **cell) as made:
        yield made
