"""The environment variables of a project's own build."""

import os
import re
import shlex

from gpuwheel.actions.pep517.interpreter import PKG_CONFIG_FOLDER
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.sandbox import Sandbox

_BYTES_FOR_A_JOB = 3 << 30
_CONDA_PREFIX = re.compile(r"\$(CONDA_PREFIX\b|\{CONDA_PREFIX\})")
_CMAKE_DEFINE = re.compile(r"-D([\w.+-]+)(?::(\w+))?=(.*)", re.DOTALL)
# The variable keeps a relative path right in try_compile's projects, which have their own folders.
_INCLUDE_TOOLCHAIN = """\
if(NOT DEFINED ENV{GPUWHEEL_TOOLCHAIN_FILE})
  get_filename_component(gpuwheel_toolchain_file [==[%s]==] ABSOLUTE)
  set(ENV{GPUWHEEL_TOOLCHAIN_FILE} "${gpuwheel_toolchain_file}")
endif()
include("$ENV{GPUWHEEL_TOOLCHAIN_FILE}")
"""


def job_count(request: BuildRequest) -> int:
    """Return how many compilers may run at once. --jobs may be meant for a remote executor."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(request.jobs or len(os.sched_getaffinity(0)), memory // _BYTES_FOR_A_JOB))


def build_variables(sandbox: Sandbox, request: BuildRequest) -> dict[str, str]:
    root = sandbox.root
    jobs = str(job_count(request))
    folders = ["venv", "", "toolkit", "conda", "system"]
    pkg_config = [PKG_CONFIG_FOLDER, "conda/lib/pkgconfig", "conda/share/pkgconfig"]
    variables = {
        "CC": f"{root}/bin/gcc",
        "CXX": f"{root}/bin/g++",
        "CMAKE_BUILD_PARALLEL_LEVEL": jobs,
        "MAX_JOBS": jobs,
        "GIT_EXEC_PATH": f"{root}/inputs/rootfs/libexec/git-core",
        "HOME": f"{root}/home",
        "TMPDIR": f"{root}/tmp",
        "PATH": ":".join(os.path.join(root, name, "bin") for name in folders),
        "PKG_CONFIG_LIBDIR": ":".join(f"{root}/{folder}" for folder in pkg_config),
        # Every file has the same time, so Cython could not tell that its output is stale.
        "CYTHON_FORCE_REGEN": "1",
        "PIP_NO_INDEX": "1",
        # interpreter.py narrows this to the caches that imports write.
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
    }
    own = request.own_variables
    if request.conda:
        variables["CONDA_PREFIX"] = prefix = f"{root}/conda"
        own = {name: _CONDA_PREFIX.sub(lambda _: prefix, text) for name, text in own.items()}
    if request.version:
        variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = request.version
    variables |= sandbox.filled(request.variables) | own
    if toolchain := _cmake_toolchain(variables):
        write(sandbox.folder / "defines.cmake", toolchain)
        variables["CMAKE_TOOLCHAIN_FILE"] = f"{root}/defines.cmake"
    return variables


def _cmake_toolchain(variables: dict[str, str]) -> str:
    """Return a toolchain file that sets the values of CMAKE_ARGS, since few projects hand them on.

    It takes the place of the user's own toolchain file, and so it includes that.
    """
    words = iter(shlex.split(variables.get("CMAKE_ARGS", "")))
    joined = [word + next(words, "") if word == "-D" else word for word in words]
    text, own_toolchain = "", variables.get("CMAKE_TOOLCHAIN_FILE")
    for match in filter(None, map(_CMAKE_DEFINE.fullmatch, joined)):
        name, kind, value = match.groups()
        if name == "CMAKE_TOOLCHAIN_FILE":
            own_toolchain = value
        else:
            text += f'set({name} [==[{value}]==] CACHE {kind or "STRING"} "" FORCE)\n'
    if own_toolchain:
        text += _INCLUDE_TOOLCHAIN % own_toolchain
    return text
