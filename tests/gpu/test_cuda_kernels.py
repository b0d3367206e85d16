"""The examples' CUDA kernels, on a real device."""

import ctypes

import pytest

from support.environments import Environment
from support.git import commit_all, git_variables


def missing_device():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver: libcuda.so.1 cannot be loaded"
    count, version = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return "the NVIDIA driver reports no device"
    driver.cuDriverGetVersion(ctypes.byref(version))
    return None if version.value >= 13000 else "the NVIDIA driver is too old for CUDA 13"


REASON = missing_device()
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(bool(REASON), reason=str(REASON))]


@pytest.fixture
def install(projects, tmp_path):
    def build_and_install(example, *others):
        built = projects.example(example).build("--config=cu130", "--python=3.12", "--torch=2.11.0")
        return Environment(tmp_path / "environment", "3.12").install_wheel(built.wheel(), *others)

    return build_and_install


def test_softmax_matches_numpy(install):
    assert install("softmax").check("softmax", "accelerator") == "cuda"


def test_torch_op_matches_torch(install):
    assert install("torch_op", "torch==2.11.0").check("torch_op", "cuda").startswith("2.11.0")


def test_xla_op_matches_numpy(projects):
    project = projects.example("xla_op")
    project.environment = git_variables()
    commit_all(project.folder)
    needs = ["--test-requires=pytest", "--test-requires=jax[cuda13]"]
    tested = project.test("--config=cu130", "--python=3.12", *needs, env={"JAX_PLATFORMS": "cuda"})
    assert tested.verdicts == [("passed", "")]
