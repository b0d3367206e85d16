"""What both sides build."""

import ast
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.sdks import ROOT, sdk
from support.small_wheels import LOAD

CONFIG = "cu124"
TORCH = "2.5.0"
ARCH = "9.0"
PYTHONS = ["3.9", "3.10", "3.11", "3.12"]
JOBS = len(os.sched_getaffinity(0))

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
    target: str
    #: The kernel file that the `edit` case changes, in gpuwheel's project.
    kernel: str


def _scatter_for_setuptools(folder: Path) -> None:
    shutil.copytree(sdk("torch-scatter"), folder)
    replace_text(folder / "setup.py", "use_ninja=False", "use_ninja=True")


def _scatter_for_gpuwheel(folder: Path) -> None:
    """//wheels:torch_scatter as a project of its own, so that its sources can be edited."""
    shutil.copytree(sdk("torch-scatter"), folder)
    module = (ROOT / "examples/torch_op/MODULE.bazel").read_text(encoding="utf-8")
    module += 'bazel_dep(name = "rules_cc", version = "0.0.11")\n'
    (folder / "MODULE.bazel").write_text(module, encoding="utf-8")
    shutil.copy(ROOT / "wheels/torch_scatter/pyproject.toml", folder)
    wheels = (ROOT / "wheels/BUILD").read_text(encoding="utf-8")
    sources = (ROOT / "third_party/torch_scatter.BUILD").read_text(encoding="utf-8")
    # Starlark has Python's syntax.
    statements = map(ast.unparse, ast.parse(wheels).body)
    targets = "".join(f"{text}\n" for text in statements if "scatter" in text.lower())
    (folder / "BUILD").write_text(LOAD + sources + targets, encoding="utf-8")
    replace_text(folder / "BUILD", "'//:", "'@gpuwheel//:")
    replace_text(folder / "BUILD", "@torch_scatter//:", ":")
    replace_text(folder / "BUILD", "torch_scatter/pyproject.toml", "pyproject.toml")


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
    Workload("torch-op", 2, _torch_op_for_setuptools, _torch_op, "//:wheel", "csrc/gated_silu.cu"),
    Workload(
        "torch-scatter",
        10,
        _scatter_for_setuptools,
        _scatter_for_gpuwheel,
        "//:torch_scatter",
        "csrc/cuda/scatter_cuda.cu",
    ),
]
