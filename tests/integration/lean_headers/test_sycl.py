"""icpx gives the same object with lean headers. The lock has no XPU torch, so this takes PyPI's."""

import pytest

from support.lean import Compiler
from support.sdks import ROOT, sdk

pytestmark = pytest.mark.slow

SOURCE = """
    #include <sycl/sycl.hpp>
    #include <torch/extension.h>
    void scale(sycl::queue& queue, torch::Tensor x, double factor) {
      AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scale", [&] {
        auto* values = x.data_ptr<scalar_t>();
        queue.parallel_for(x.numel(), [=](auto i) { values[i] = values[i] * factor + 1; });
      });
    }
"""


@pytest.fixture(scope="module")
def icpx(tmp_path_factory):
    gcc, triple = sdk("gcc"), "x86_64-conda-linux-gnu"
    flags = [f"--gcc-toolchain={gcc}", f"--sysroot={gcc}/{triple}/sysroot", f"--target={triple}"]
    flags += ["-fsycl", "-no-intel-lib", "-Xclang", "-fsycl-unique-prefix=uid"]
    flags += [
        "-include",
        ROOT / "toolchains/sycl/stamp.h",
        f"-I{sdk('python-headers-3.11')}/python",
    ]
    flags += ["-isystem", sdk("xpu") / "include/sycl"]
    folder = tmp_path_factory.mktemp("lean")
    # The first torch with the new string ABI, which SYCL needs.
    return Compiler(folder, sdk("torch-2.7.0"), *flags, program=sdk("xpu") / "bin/icpx")


def both_ways(compiler, *flags):
    lean, full = (compiler.compile(SOURCE, *flags, lean=each) for each in (True, False))
    assert not lean.has_fallen_back
    return lean.object.read_bytes(), full.object.read_bytes()


def test_an_operator_that_the_source_never_names_is_left_out(icpx):
    texts = both_ways(icpx, "-E")
    assert [b"at::_ops::hann_window::call" in text for text in texts] == [False, True]


def test_the_object_is_the_same_with_its_device_code(icpx):
    """Unlike gcc, clang writes no inline function that nothing calls."""
    lean, full = both_ways(icpx, "-O2")
    assert b"sycl-spir64" in full
    assert lean == full
