"""The baseline: `setup.py bdist_wheel` with ninja, without ccache and with it."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from measure import Cost, measure
from record import Record
from support.environments import Environment
from support.sdks import binutil, run, sdk
from workloads import CONFIG, JOBS, PYTHONS, TORCH, Workload

#: In their order, each with its Python.
_CCACHE_CASES = {"ccache": PYTHONS[0], "ccache-second": PYTHONS[1], "ccache-warm": PYTHONS[0]}


def run_baseline(workload: Workload, record: Record) -> None:
    # With no cache, each further Python is the same work again.
    plain = partial(_build, workload, "setuptools", PYTHONS[0], record.folder)
    record.repeated(f"{workload.name}/setuptools", plain)
    for tool, python in _CCACHE_CASES.items():
        build = partial(_build, workload, tool, python, record.folder)
        record.case(f"{workload.name}/{tool}", build)


def _build(workload: Workload, tool: str, python: str, work: Path) -> Cost:
    environment = _environment(work, python)
    project = work / "project"
    shutil.rmtree(project, ignore_errors=True)
    workload.for_setuptools(project)
    command = [str(environment / "bin/python"), "setup.py", "bdist_wheel"]
    variables = _variables(workload, work, environment)
    # Compiling torch's bytecode is a part of installing it.
    run(command[0], "-c", "import setuptools, torch.utils.cpp_extension", env=variables)
    if tool == "setuptools":
        cost, _ = measure(command, project, variables)
        return replace(cost, counts={"compiles": len(list(project.rglob("*.o")))})

    # Each case goes on from a copy of the last one's cache, so a repeat starts as it first did.
    number = list(_CCACHE_CASES).index(tool)
    earlier, cache = (work / f"ccache-{workload.name}-{each}" for each in (number - 1, number))
    shutil.rmtree(cache, ignore_errors=True)
    if earlier.exists():
        shutil.copytree(earlier, cache)
    variables |= _ccache_variables(work, cache)
    ccache = sdk("ccache") / "bin/ccache"
    run(ccache, "--zero-stats", env=variables)
    cost, _ = measure(command, project, variables)
    stats = json.loads(run(ccache, "--print-stats", "--format=json", env=variables))
    hits = stats["direct_cache_hit"] + stats["preprocessed_cache_hit"]
    if hits + stats["cache_miss"] != workload.sources:
        raise click.ClickException(f"ccache did not take all {workload.sources} files: {stats}")
    return replace(cost, counts={"compiles": stats["cache_miss"], "cache_hits": hits})


def _environment(work: Path, python: str) -> Path:
    folder = work / f"environment-{python}"
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        Environment(folder, python).install(f"torch=={TORCH}", "ninja", "numpy", "setuptools>=77")
        (folder / "complete").touch()
    return folder


def _variables(workload: Workload, work: Path, environment: Path) -> dict[str, str]:
    """gpuwheel's own compilers, with the project's flags."""
    cuda, home = sdk(CONFIG), work / "cuda"
    target = cuda / "targets/x86_64-linux"
    _link(home, {"bin": cuda / "bin", "include": target / "include", "lib64": target / "lib"})
    return {
        "PATH": f"{environment / 'bin'}:{home / 'bin'}:/usr/bin:/bin",
        "PYTHONPYCACHEPREFIX": str(work / "bytecode"),
        "CC": str(binutil("gcc")),
        "CXX": str(binutil("g++")),
        **dict.fromkeys(["LDSHARED", "LDCXXSHARED"], f"{binutil('g++')} -shared"),
        "CUDA_HOME": str(home),
        "PYTORCH_NVCC": str(cuda / "bin/nvcc"),
        "TORCH_CUDA_ARCH_LIST": workload.archs,
        **dict([workload.env.split("=")] if workload.env else []),
        "MAX_JOBS": str(JOBS),
    }


def _ccache_variables(work: Path, cache: Path) -> dict[str, str]:
    ccache, cxx = sdk("ccache") / "bin/ccache", binutil("g++")
    # torch takes CXX as one word, so ccache goes by the compiler's name.
    _link(work / "ccache-bin", {cxx.name: ccache})
    return {
        "CXX": str(work / "ccache-bin" / cxx.name),
        "PYTORCH_NVCC": f"{ccache} {sdk(CONFIG) / 'bin/nvcc'}",
        "CCACHE_PATH": str(cxx.parent),
        "CCACHE_DIR": str(cache),
        "CCACHE_BASEDIR": str(work),
        # The sources are copied just before the build.
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
        # ccache does not know nvcc's flag for dependency files.
        "TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES": "1",
    }


def _link(folder: Path, targets: dict[str, Path]) -> None:
    folder.mkdir(exist_ok=True)
    for name, target in targets.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
