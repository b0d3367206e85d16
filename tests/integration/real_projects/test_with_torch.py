"""Published torch extensions, built unchanged."""

import shutil
import signal

import pytest

from support.environments import Environment, count_passed
from support.recordings import NOT_REPLAYED, recorded_units
from support.sdks import archive, binutil, sdk

pytestmark = pytest.mark.slow

TORCH = "--torch=2.5.0"


def test_torchvision_passes_upstreams_tests_of_nms_and_roi_align(projects, tmp_path):
    project = projects.existing(archive("pytorch-vision", "torchvision"))
    built = project.build(project.path, "--torch=2.6.0", "--env=BUILD_VERSION=0.21.0")
    assert NOT_REPLAYED not in built.stderr
    assert built.wheel().name.startswith("torchvision-0.21.0+cpu-cp311")
    environment = Environment(tmp_path / "environment")
    environment.install_wheel(built.wheel(), "torch==2.6.0", "pytest", "expecttest", "setuptools")
    tests = shutil.copytree(sdk("torchvision") / "test", tmp_path / "test")
    chosen = ["-k", "(TestNMS or TestRoIAlign) and not cuda and not mps", tests / "test_ops.py"]
    # Some of them call torch.compile, which runs the C++ compiler.
    summary = environment.run(
        "-m", "pytest", "-q", *chosen, CXX=str(binutil("g++")), HOME=str(tmp_path)
    )
    assert count_passed(summary) > 100


def test_torchsort_builds_for_cuda(projects, torch_environment):
    project = projects.existing(archive("torchsort"))
    wheel = project.build(project.path, "--config=cu124", "--arch=9.0", TORCH).wheel()
    assert wheel.vendor_archs(r"isotonic_cuda.*\.so") == {"sm_90"}
    ranks = torch_environment.install_wheel(wheel).evaluate("""
        import torch, torchsort
        values = torch.tensor([[8.0, 0.0, 5.0]])
        print(torchsort.soft_rank(values, regularization_strength=0.01).round().tolist())
    """)
    assert ranks == "[[3.0, 1.0, 2.0]]"


def test_causal_conv1d_compiles_its_kernels_once(projects, torch_environment):
    project = projects.existing(archive("causal-conv1d"))
    built = project.build(project.path, "--config=cu124", "--arch=8.0", TORCH, "--python=3.10,3.11")
    assert NOT_REPLAYED not in built.stderr
    assert "warning: -lineinfo" in built.stderr
    assert built.json["compiles"] == 3 + 2
    assert built.wheel(python="3.11").vendor_archs() == {"sm_80"}
    torch_environment.install_wheel(built.wheel(python="3.11"))
    code = "import torch, causal_conv1d_cuda as c; print(callable(c.causal_conv1d_fwd))"
    assert torch_environment.evaluate(code) == "True"


def test_flash_attention_has_all_its_kernels_recorded(projects):
    """They take hours to compile, so this stops when they are known."""
    project = projects.existing(archive("flash-attn"))
    build = project.start(project.path, "--config=cu124", TORCH)
    try:
        assert any("Compiling csrc/" in line for line in build.stderr)
    finally:
        build.send_signal(signal.SIGINT)
        build.communicate()
    assert sum(unit.compiler == "nvcc" for unit in recorded_units(project.path)) == 84
