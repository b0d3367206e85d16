"""gpuwheel's side of a CMake workload: `pytools build` in a folder with no BUILD file."""

import shutil
from contextlib import ExitStack
from functools import partial

from checkout import Checkout, checkout
from cmake_workloads import CMakeWorkload
from measure import Cost
from record import Record
from support.servers import Nginx
from workloads import KERNEL_EDIT


def run_cmake_workload(workload: CMakeWorkload, record: Record) -> None:
    work, name = record.folder, f"{workload.name}/gpuwheel"
    storage, warm = work / f"remote-{workload.name}", work / f"disk-{workload.name}"
    env = workload.cmake_args and f"CMAKE_ARGS={workload.cmake_args}"
    new = partial(checkout, workload.write, python=workload.pythons[0], env=env)
    kept = ExitStack()
    built: Checkout | None = None

    def cold() -> Cost:
        # It fills the caches for the other cases, and the uploads count against it.
        nonlocal built
        shutil.rmtree(storage, ignore_errors=True)
        built = kept.enter_context(new(work / "one", warm))
        with Nginx(storage) as server:
            return built.cold(f"--remote-cache={server.address}")

    def edit(file: str, line: str) -> Cost:
        nonlocal built
        if not built:  # The run was resumed after the cold case.
            built = kept.enter_context(new(work / "one", warm))
            built.build()
        return built.edited(file, line)

    def remote() -> Cost:
        with Nginx(storage) as server, new(work / "two", work / "disk") as made:
            return made.cold(f"--remote-cache={server.address}", "--remote-read-only")

    def matrix() -> Cost:
        with new(work / "one", work / "disk", python=",".join(workload.pythons)) as made:
            return made.cold()

    with kept:
        record.case(f"{name}/cold", cold)
        record.case(f"{name}/edit-kernel", partial(edit, workload.kernel, KERNEL_EDIT))
        record.case(f"{name}/edit-python", partial(edit, workload.python_file, "EDITED = %d"))
    record.case(f"{name}/remote", remote)
    if workload.pythons[1:]:
        record.case(f"{name}/matrix", matrix)
