"""What both sides build."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.common.extract import extract_project
from support.sdks import ROOT, archive

CONFIG = "cu124"
TORCH = "2.5.0"
ARCH = "9.0"
PYTHONS = ["3.9", "3.10", "3.11", "3.12"]
JOBS = len(os.sched_getaffinity(0))
KERNEL_EDIT = "__global__ void edited(long* x) { *x = %d; }"

_TORCH_OP_SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="torch-op",
    packages=["torch_op"],
    ext_modules=[CUDAExtension("torch_op._ops", ["csrc/gated_silu.cc", "csrc/kernel.cu"])],
    cmdclass={"build_ext": BuildExtension.with_options(no_python_abi_suffix=True)},
)
"""


@dataclass(frozen=True)
class Workload:
    name: str
    sources: int
    #: Each writes a project into a new folder.
    for_setuptools: Callable[[Path], None]
    for_gpuwheel: Callable[[Path], None]
    #: The kernel file that the `edit` case changes, in gpuwheel's project.
    kernel: str
    archs: str = ARCH
    #: A variable that both sides set, as NAME=VALUE.
    env: str = ""
    has_build_file: bool = False


def _unpack(sdist: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        extract_project(sdist, Path(scratch))
        next(Path(scratch).iterdir()).rename(folder)


def _scatter(folder: Path) -> None:
    _unpack(archive("torch-scatter", "torch-scatter"), folder)


def _scatter_with_ninja(folder: Path) -> None:
    _scatter(folder)
    replace_text(folder / "setup.py", "use_ninja=False", "use_ninja=True")


def _torchsort(folder: Path) -> None:
    _unpack(archive("torchsort"), folder)


def _torch_op(folder: Path) -> None:
    shutil.copytree(ROOT / "examples/torch_op", folder, ignore=shutil.ignore_patterns("bazel-*"))


def _torch_op_for_setuptools(folder: Path) -> None:
    _torch_op(folder)
    (folder / "pyproject.toml").unlink()
    # setuptools would give both sources one object.
    (folder / "csrc/gated_silu.cu").rename(folder / "csrc/kernel.cu")
    (folder / "setup.py").write_text(_TORCH_OP_SETUP, encoding="utf-8")


def replace_text(path: Path, old: str, new: str) -> None:
    text = path.read_text(encoding="utf-8")
    assert old in text, f"{path} no longer holds {old}"
    path.write_text(text.replace(old, new), encoding="utf-8")


WORKLOADS = [
    Workload(
        "torch-op",
        2,
        _torch_op_for_setuptools,
        _torch_op,
        "csrc/gated_silu.cu",
        has_build_file=True,
    ),
    Workload(
        "torch-scatter",
        10,
        _scatter_with_ninja,
        _scatter,
        "csrc/cuda/scatter_cuda.cu",
        env="FORCE_ONLY_CUDA=1",
    ),
    Workload("torchsort", 2, _torchsort, _torchsort, "torchsort/isotonic_cuda.cu", "8.0;8.6;9.0"),
]
