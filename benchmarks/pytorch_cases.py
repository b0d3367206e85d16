"""PyTorch's own build, and the same cases for torch-scatter, whose build is a hundredth of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from checkout import Checkout, checkout
from measure import Cost, measure, median
from pytorch_checks import check_bundle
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
    bundle = Checkout(ROOT, torch.disk_cache, settings, f"//wheels:{_BUNDLE}")
    measure([*PYTOOLS, "fetch", *bundle.options], ROOT, os.environ)
    _run_cases(record, "pytorch", torch)
    record.case("pytorch/torchvision", bundle.build)
    record.case("pytorch/second-python", lambda: torch.build(f"--python={_SECOND}"))
    with _scatter(record) as scatter:
        _run_cases(record, "pytorch/scatter", scatter)
    return list(check_bundle(out / f"{_BUNDLE}-cpu-py{_FIRST}", _FIRST, work))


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
