"""Tell a project that is pure by design from one that has lost its extension."""

from types import SimpleNamespace

import pytest

from gpuwheel.actions.pep517.device_check import NoDeviceCode, check_built
from support.made_wheels import make_wheel
from support.project import Project

CUDA = SimpleNamespace(
    config="cu124", vendor="cuda", archs=["sm_90"], pure=False, platform="x86_64"
)
GUARDED = "setup(ext_modules=[CUDAExtension('k', ['csrc/k.cu'])] if {} else [])"


def check(tmp_path, files, request=CUDA, shipped=None):
    project = Project(tmp_path / "project")
    project.write({"csrc/k.cu": ""} | files)
    return check_built(project.folder, make_wheel(tmp_path, "a", "1", files=shipped), request)


@pytest.mark.parametrize(
    "setup",
    [
        "setup(ext_modules=[])",
        "setup(ext_modules=[], install_requires=['cupy'] * torch.cuda.is_available())",
        "# It once asked nvidia-smi.\n" + GUARDED.format("os.getenv('WITH_KERNELS')"),
        "flags = {'nvcc': []}\nflags['nvcc'] += ['-O3']\n" + GUARDED.format("False"),
        "setup()",
    ],
)
def test_a_project_that_is_pure_by_design_gets_a_warning(tmp_path, setup):
    (warning,) = check(tmp_path, {"setup.py": setup})
    assert "did not build csrc/k.cu, so its wheel is pure" in warning


@pytest.mark.parametrize(
    ("condition", "probe"),
    [
        ("torch.cuda.is_available()", "is_available"),
        ("shutil.which('nvidia-smi')", "nvidia-smi"),
        ("shutil.which('nvcc')", "nvcc"),
        ("os.path.exists('/dev/kfd')", "/dev/kfd"),
        ("CUDA_HOME", "CUDA_HOME"),
    ],
)
def test_a_project_that_found_no_gpu_is_refused(tmp_path, condition, probe):
    with pytest.raises(NoDeviceCode) as refusal:
        check(tmp_path, {"setup.py": GUARDED.format(condition)})
    assert f"({probe}), but did not build csrc/k.cu" in refusal.value.hint


def test_the_search_for_a_gpu_may_be_in_a_helper(tmp_path):
    files = {
        "setup.py": "from tools import native\nsetup(ext_modules=native.extensions())",
        "tools/native.py": "from . import native\nfrom .probe import has_gpu",
        "tools/probe.py": "has_gpu = shutil.which('nvidia-smi')",
    }
    with pytest.raises(NoDeviceCode, match="nvidia-smi"):
        check(tmp_path, files)


def test_kernels_that_are_shipped_to_compile_on_use_are_not_missed(tmp_path):
    files = {"setup.py": GUARDED.format("CUDA_HOME")}
    assert check(tmp_path, files, shipped={"a/k.cu": b""}) == []


def test_under_cpu_only_a_build_that_serves_every_config_warns(tmp_path):
    files = {"setup.py": GUARDED.format("CUDA_HOME")}
    cpu = {"config": "cpu", "vendor": "cpu", "archs": [], "platform": "x86_64"}
    assert check(tmp_path, files, SimpleNamespace(**cpu, pure=False)) == []
    assert len(check(tmp_path, files, SimpleNamespace(**cpu, pure=True))) == 1
