"""What a build may turn out to need. Each ends its run, and `pytools` starts another."""

import re
from dataclasses import dataclass

from gpuwheel.actions.pep517.failure import failure_in
from gpuwheel.actions.pep517.request import BuildRequest

# AMD's own clang comes with LLVM's OpenMP, and those of our ROCm SDKs do not.
_NO_OPENMP, _OPENMP = "'omp.h' file not found", "llvm-openmp"


@dataclass
class MissingRequirements(Exception):
    """The environment lacks build requirements, so the build cannot go on."""

    missing: list[str]


@dataclass
class NeedsWholeTorch(Exception):
    """The build has asked something that the stand-in torch cannot answer, so its run is void."""

    question: str


@dataclass
class NeedsConda(Exception):
    """The build has failed for want of these packages."""

    specs: list[str]


def check_conda(output: str, request: BuildRequest) -> None:
    """Raise NeedsConda if a package would fix a failed build, and `pytools` can still add it."""
    may_add = request.package and request.mode != "build" and not request.earlier
    if may_add and _NO_OPENMP in output and _OPENMP not in request.conda:
        raise NeedsConda([_OPENMP])


def has_taken_rocm_for_cuda(output: str, request: BuildRequest, variables: dict[str, str]) -> bool:
    """Return whether our FORCE_CUDA may have sent a failed build to look for NVIDIA's compiler.

    Many projects build their kernels for ROCm only with it, and a few only without.
    """
    is_ours = "FORCE_CUDA" in variables.keys() - request.own_variables.keys()
    has_no_nvcc = "nvcc" not in request.compilers
    return is_ours and has_no_nvcc and bool(re.search("nvcc|CUDA_HOME", failure_in(output)))
