"""Published projects that register operators are the same with lean torch headers.

The groups torch_scatter and real_projects run their own tests on wheels from lean headers.
"""

import pytest

from support.environments import Environment
from support.lean_wheels import CUDA, TORCH, assert_the_same_is_registered, built_both_ways
from support.sdks import archive

pytestmark = pytest.mark.slow


def test_torch_scatter(projects, torch_environment):
    project = projects.existing(archive("torch-scatter", "torch-scatter"))
    wheels = built_both_ways(project, project.path, *CUDA, TORCH, "--env=FORCE_ONLY_CUDA=1")
    assert_the_same_is_registered(torch_environment, wheels, "torch_scatter::segment_max_csr")


def test_torchvision(projects, tmp_path):
    project = projects.existing(archive("pytorch-vision", "torchvision"))
    options = ["--torch=2.6.0", "--env=BUILD_VERSION=0.21.0"]
    wheels = built_both_ways(project, project.path, *CUDA, *options)
    environment = Environment(tmp_path / "environment").install("torch==2.6.0", "numpy")
    assert_the_same_is_registered(environment, wheels, "torchvision::deform_conv2d")
