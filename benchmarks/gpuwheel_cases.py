"""gpuwheel's side. Each case sets up its own state, so that any can be the first of a run."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial

from checkout import Checkout, checkout
from generated import write_project
from gpuwheel.common.platforms import PLATFORMS
from measure import Cost, median
from record import Record
from support.servers import Nginx
from workloads import CONFIG, KERNEL_EDIT, PYTHONS, TORCH, WORKLOADS, Workload

_REPEATS = 15


def _when_warm(run: Callable[[], Cost]) -> Cost:
    """After as many runs again, since Bazel's server gets faster as Java compiles it."""
    return median([run() for _ in range(2 * _REPEATS)][_REPEATS:])


def run_workload(workload: Workload, record: Record) -> None:
    work, name = record.folder, f"{workload.name}/gpuwheel"
    storage, warm = work / f"remote-{workload.name}", work / f"disk-{workload.name}"
    folder, write = work / "checkout", workload.for_gpuwheel
    new = partial(checkout, write, folder, arch=workload.archs, env=workload.env, torch=TORCH)
    matrix = partial(new, python=",".join(PYTHONS))

    def one_python(*options: str) -> Cost:
        with new(work / "disk", python=PYTHONS[0]) as made:
            return made.cold(*options)

    def cold() -> Cost:
        # It fills the caches for the other cases, and the uploads count against it.
        shutil.rmtree(storage, ignore_errors=True)
        with Nginx(storage) as server, matrix(warm) as made:
            return made.cold(f"--remote-cache={server.address}")

    def remote() -> Cost:
        with Nginx(storage) as server, matrix(work / "disk") as made:
            return made.cold(f"--remote-cache={server.address}", "--remote-read-only")

    def edit(*options: str) -> Cost:
        with matrix(warm) as made:
            made.build(*options)
            return made.edited(workload.kernel, KERNEL_EDIT, *options)

    def unchanged(run: Callable[[Checkout], Cost]) -> Cost:
        with matrix(warm) as made:
            return _when_warm(partial(run, made))

    record.repeated(f"{name}/one-python", one_python)
    record.repeated(f"{name}/cold", cold)
    record.repeated(f"{name}/remote", remote)
    record.case(f"{name}/edit", edit)
    record.case(f"{name}/edit-full", partial(edit, "--torch-headers=full"))
    record.case(f"{name}/unchanged", partial(unchanged, Checkout.build))
    if workload.has_build_file:
        record.case(f"{name}/unchanged-bare-bazel", partial(unchanged, Checkout.bare_bazel))


def run_cross(record: Record) -> None:
    """torch-scatter for each platform, under a config and torch that PyPI has for both."""
    (scatter,) = [each for each in WORKLOADS if each.name == "torch-scatter"]
    cell = {"config": "cu130", "torch": "2.11.0", "python": PYTHONS[-1], "env": scatter.env}

    def case(platform: str) -> Cost:
        write, work = scatter.for_gpuwheel, record.folder
        with checkout(write, work / "checkout", work / "disk", platform=platform, **cell) as made:
            return made.cold()

    for platform in PLATFORMS:
        record.repeated(f"cross/{platform}", partial(case, platform))


def run_scaling(record: Record) -> None:
    def case(sources: int, configs: Sequence[str], pythons: Sequence[str]) -> Cost:
        write, work = partial(write_project, sources=sources), record.folder
        settings = {"config": ",".join(configs), "python": ",".join(pythons)}
        with checkout(write, work / "checkout", work / "disk", **settings) as made:
            return made.cold()

    record.case("scaling/base", partial(case, 20, [CONFIG], PYTHONS[:2]))
    record.case("scaling/sources", partial(case, 200, [CONFIG], PYTHONS[:2]))
    many = ["cu121", "cu124", "cu128", "cu130"], [*PYTHONS, "3.13"]
    record.case("scaling/cells", partial(case, 20, *many))
