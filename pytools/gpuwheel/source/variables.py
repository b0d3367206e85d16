"""The environment variables of a project's own build."""

import os
import re
import shlex

from gpuwheel.replay.unit import EPOCH
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import write
from gpuwheel.source.request import Request

_BYTES_FOR_A_JOB = 3 << 30
_CMAKE_DEFINE = re.compile(r"-D([\w.+-]+)(?::(\w+))?=(.*)", re.DOTALL)


def job_count(request: Request) -> int:
    """Return how many compilers may run at once. --jobs may be meant for a remote executor."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(request.jobs or len(os.sched_getaffinity(0)), memory // _BYTES_FOR_A_JOB))


def build_variables(jail: Jail, request: Request) -> dict[str, str]:
    root = jail.root
    jobs = str(job_count(request))
    folders = ["venv", "", "toolkit", "conda", "system"]
    variables = {
        "CC": f"{root}/bin/gcc",
        "CXX": f"{root}/bin/g++",
        "CMAKE_BUILD_PARALLEL_LEVEL": jobs,
        "MAX_JOBS": jobs,
        "GIT_EXEC_PATH": f"{root}/inputs/machine/libexec/git-core",
        "HOME": f"{root}/home",
        "TMPDIR": f"{root}/tmp",
        "PATH": ":".join(os.path.join(root, name, "bin") for name in folders),
        "PKG_CONFIG_LIBDIR": f"{root}/conda/lib/pkgconfig:{root}/conda/share/pkgconfig",
        # Every file has the same time, so Cython could not tell that its output is stale.
        "CYTHON_FORCE_REGEN": "1",
        "PIP_NO_INDEX": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "SOURCE_DATE_EPOCH": str(EPOCH),
    }
    if request.conda:
        variables["CONDA_PREFIX"] = f"{root}/conda"
    if request.version:
        variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = request.version
    variables |= jail.filled(request.variables) | request.env
    if defines := _cmake_defines(variables.get("CMAKE_ARGS", "")):
        write(jail.folder / "defines.cmake", defines)
        variables["CMAKE_TOOLCHAIN_FILE"] = f"{root}/defines.cmake"
    return variables


def _cmake_defines(arguments: str) -> str:
    """Few projects hand CMAKE_ARGS on, so a toolchain file sets its values, over theirs."""
    matches = filter(None, map(_CMAKE_DEFINE.fullmatch, shlex.split(arguments)))
    return "".join(
        f'set({name} [==[{value}]==] CACHE {kind or "STRING"} "" FORCE)\n'
        for name, kind, value in (match.groups() for match in matches)
    )
