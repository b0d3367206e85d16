"""//wheels:triton_rocm."""

import shutil

import pytest

from gpuwheel.catalog.catalog import Catalog
from support.environments import Environment
from support.sdks import ROOT, binutil, run

pytestmark = pytest.mark.slow

TARGET = "//wheels:triton_rocm"
KERNEL = """
import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def double(x, SIZE: tl.constexpr):
    offsets = tl.arange(0, SIZE)
    tl.store(x + offsets, 2 * tl.load(x + offsets))

source = triton.compiler.ASTSource(double, signature={0: "*fp32"}, constants={1: 256})
code = triton.compile(source, target=GPUTarget("hip", sys.argv[1], 64)).asm["hsaco"]
open(sys.argv[2], "wb").write(code)
"""
ASK_FOR_A_DEVICE = """
import ctypes, sys
for preloaded in sys.argv[1:]:
    ctypes.CDLL(preloaded)
from triton.backends.amd.driver import HIPUtils
try:
    HIPUtils().get_device_properties(0)
except RuntimeError as error:
    print(error)
(loaded,) = {line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line}
assert ctypes.CDLL(loaded).hipGetDeviceCount(ctypes.byref(ctypes.c_int())) == 100  # no device
print(loaded)
"""


@pytest.fixture(scope="module")
def built(projects):
    return projects.checkout().build(TARGET, "--python=3.11,3.13")


@pytest.fixture(scope="module")
def wheel(built):
    return built.wheel()


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """With no ROCm, no compiler, no visible device and an empty PATH."""
    made = Environment(tmp_path_factory.mktemp("triton") / "environment").install(wheel.path)
    made.variables = {
        "PATH": "",
        "HIP_VISIBLE_DEVICES": "-1",
        "TRITON_CACHE_DIR": str(made.folder / "cache"),
    }
    yield made
    shutil.rmtree(made.folder)


def test_it_is_named_by_the_audit_and_says_what_is_upstreams(built, wheel):
    assert wheel.name == "pytorch_triton_rocm-3.1.0+rocm6.1-cp311-cp311-manylinux_2_35_x86_64.whl"
    assert [cell["python"] for cell in built.json["skipped"]] == ["3.13"]
    assert "upstream's, and were not compiled again" in wheel.metadata.get_payload()
    assert "libtriton.so" in wheel.metadata.get_payload()
    assert not [name for name in wheel.payload if "backends/nvidia" in name]
    wheel.check_record()


def test_each_bundled_package_has_its_licence(wheel):
    licensed = {name.split("/")[2] for name in wheel.members if ".dist-info/licenses/" in name}
    recipe = Catalog.load(ROOT).recipe("triton-rocm-parts")
    assert licensed == set(recipe.layout.only) - {"triton"}


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942"])
def test_it_compiles_a_kernel(installed, tmp_path, arch):
    (tmp_path / "kernel.py").write_text(KERNEL)
    installed.run(tmp_path / "kernel.py", arch, tmp_path / "code")
    described = run(binutil("readelf"), "--file-header", "--dyn-syms", tmp_path / "code")
    assert "AMD GPU" in described
    assert "double.kd" in described
    assert f"amdgcn-amd-amdhsa--{arch}".encode() in (tmp_path / "code").read_bytes()


def test_its_driver_takes_a_loaded_runtime_or_else_the_bundled_one(installed, tmp_path):
    (bundled,) = installed.folder.glob("lib/*/site-packages/triton/backends/amd/lib/libamdhip64.so")
    error, loaded = installed.run("-c", ASK_FOR_A_DEVICE).splitlines()
    assert "invalid device ordinal" in error
    assert loaded == str(bundled)

    # At the same depth, so that its RUNPATH holds.
    other = bundled.parents[4] / "other/a/b/lib/libamdhip64.so"
    other.parent.mkdir(parents=True)
    shutil.copy(bundled, other)
    assert installed.run("-c", ASK_FOR_A_DEVICE, other).splitlines() == [error, str(other)]


def test_plain_bazel_gives_the_same_bytes_from_another_folder(projects, wheel):
    other = projects.checkout()
    other.run("bazel", "build", "--disk_cache=", TARGET, env={"PYTOOLS_PYTHON": "3.11"})
    (path,) = (other.folder / "bazel-bin/wheels/triton_rocm").iterdir()
    assert (path.name, path.read_bytes() == wheel.bytes) == (wheel.name, True)
