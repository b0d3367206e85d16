"""Published projects with pybind11 bindings are the same with lean torch headers."""

import pytest

from support.lean_wheels import CUDA, TORCH, assert_the_same_is_registered, built_both_ways
from support.sdks import archive

pytestmark = pytest.mark.slow


def test_mamba_ssm(projects, torch_environment):
    project = projects.existing(archive("mamba-ssm"))
    wheels = built_both_ways(project, project.path, *CUDA, TORCH)
    assert_the_same_is_registered(torch_environment, wheels, "bwd(arg0: torch.Tensor")


def test_exllamav2_for_cuda(projects, torch_environment):
    wheels = built_both_ways(projects.checkout(), "//wheels:exllamav2", *CUDA, TORCH)
    assert_the_same_is_registered(torch_environment, wheels, "make_q_matrix(arg0: torch.Tensor")


def test_exllamav2_for_rocm(projects):
    """Only torch's own build for ROCm could load it."""
    cell = ["--config=rocm6.1", "--arch=gfx90a", TORCH]
    built_both_ways(projects.checkout(), "//wheels:exllamav2", *cell)
