"""The peer of a CMake workload: `python -m build` with ninja, without sccache and with it."""

import json
import shutil
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from cmake_workloads import CMakeWorkload
from gpuwheel.common.files import read_toml
from measure import Cost, measure
from record import Record
from support.environments import Environment
from support.sdks import binutil, run, sdk
from workloads import ARCH, CONFIG, JOBS

_LIBRARIES = ("cublas-cuda12.4", "cuda_driver-cuda12.4", "nvml-cuda12.4")


def run_cmake_baseline(workload: CMakeWorkload, record: Record) -> None:
    for tool in ("ninja", "sccache", "sccache-warm"):
        record.case(f"{workload.name}/{tool}", partial(_build, workload, tool, record.folder))


def _build(workload: CMakeWorkload, tool: str, work: Path) -> Cost:
    project = work / "project"
    shutil.rmtree(project, ignore_errors=True)
    workload.write(project)
    environment, toolkit = _environment(workload.name, workload.pythons[0], project), _toolkit(work)
    # sccache needs the same paths each time.
    command = [str(environment / "bin/python"), "-m", "build", "-wn", "-Cbuild-dir=build"]
    variables = {
        "PATH": f"{environment / 'bin'}:{toolkit / 'bin'}:/usr/bin:/bin",
        "PYTHONPYCACHEPREFIX": str(work / "bytecode"),
        "CC": str(binutil("gcc")),
        **dict.fromkeys(["CXX", "CUDAHOSTCXX"], str(binutil("g++"))),
        "CUDAARCHS": f"{ARCH.replace('.', '')}-real",
        "CMAKE_ARGS": f"{workload.cmake_args} -DGGML_CCACHE=OFF",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(JOBS),
    }
    if tool == "ninja":
        cost, _ = measure(command, project, variables)
        steps = (project / "build/.ninja_log").read_text(encoding="utf-8").split()
        return replace(cost, counts={"compiles": sum(step.endswith(".o") for step in steps)})

    sccache, cache = sdk("sccache") / "bin/sccache", work / f"sccache-{workload.name}"
    if tool == "sccache":
        shutil.rmtree(cache, ignore_errors=True)
    # As variables, these would reach CMake's probes too, which would count as compiles.
    for language in ("C", "CXX", "CUDA"):
        variables["CMAKE_ARGS"] += f" -DCMAKE_{language}_COMPILER_LAUNCHER={sccache}"
    # A name in the abstract namespace, since a path may be too long for a socket.
    variables |= {"SCCACHE_DIR": str(cache), "SCCACHE_SERVER_UDS": f"\\x00{hash(work)}"}
    measure([sccache, "--start-server"], work, variables)
    try:
        cost, _ = measure(command, project, variables)
        told = run(sccache, "--show-stats", "--stats-format=json", env=variables)
    finally:
        run(sccache, "--stop-server", env=variables)
    misses = json.loads(told)["stats"]["cache_misses"]["counts"]
    # It also counts the steps of each nvcc compile, under other names.
    return replace(cost, counts={"compiles": misses.get("C/C++", 0) + misses.get("CUDA", 0)})


@cache
def _environment(name: str, python: str, project: Path) -> Path:
    folder = project.with_name(f"environment-{name}")
    shutil.rmtree(folder, ignore_errors=True)
    requires = read_toml(project / "pyproject.toml")["build-system"]["requires"]
    Environment(folder, python).install("build", "cmake", "ninja", *requires)
    return folder


@cache
def _toolkit(work: Path) -> Path:
    """Return gpuwheel's own nvcc and libraries, laid out as one installation."""
    folder = work / "toolkit"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(sdk(CONFIG), folder, symlinks=True)
    for name in _LIBRARIES:
        shutil.copytree(sdk(name), folder, dirs_exist_ok=True)
    return folder
