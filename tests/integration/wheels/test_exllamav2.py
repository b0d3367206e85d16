"""//wheels:exllamav2: one set of CUDA sources, for both vendors."""

import re

import pytest

from support.native_code import symbols
from support.sdks import binutil, run, sdk

pytestmark = pytest.mark.slow

BUILD = ["//wheels:exllamav2", "--torch=2.5.0", "--arch=8.0,gfx90a,gfx1100"]


@pytest.fixture(scope="module")
def built(projects):
    return projects.checkout().build(*BUILD, "--config=rocm6.1,cu124")


def test_the_rocm_wheel_holds_code_for_each_architecture(built):
    wheel = built.wheel(config="rocm6.1")
    assert wheel.name.startswith("exllamav2-0.0.11+rocm6.1-cp311-cp311-manylinux")
    assert wheel.vendor_archs() == {"gfx90a", "gfx1100"}


def test_it_builds_for_rocm_7(projects):
    cell = ["--config=rocm7.2", "--torch=2.11", "--arch=gfx950,gfx1201"]
    wheel = projects.checkout().build("//wheels:exllamav2", *cell).wheel()
    assert wheel.vendor_archs() == {"gfx950", "gfx1201"}
    assert "[libhipblas.so.3]" in wheel.readelf("--dynamic")


def test_the_rocm_wheel_needs_only_python_torch_and_rocm(built):
    with built.wheel(config="rocm6.1").extension() as path:
        undefined = symbols("--undefined-only", path)
    torch = (sdk("torch-2.5.0") / f"lib/lib{n}.so" for n in ("c10", "torch_cpu", "torch_python"))
    found = symbols("--defined-only", *torch)
    # The linker gives a version to what it finds in the C and C++ runtimes, and in HIP's.
    rest = {name for name in undefined - found if not re.search("@|^_?Py", name)}
    names = run(binutil("c++filt"), *rest).splitlines()
    assert "hipblasHgemm" in names
    assert [n for n in names if not re.match("hipblas|c10::hip::|at::(hip|cuda)::", n)] == []


def test_the_cuda_wheels_cpu_functions_are_right(built, torch_environment):
    wheel = built.wheel(config="cu124")
    assert wheel.vendor_archs() == {"sm_80"}
    results = torch_environment.install_wheel(wheel).evaluate("""
        import torch
        from exllamav2 import ext

        logits = torch.tensor([[4.0, -1.0, 3.0, 1.0]])
        ext.ext_c.apply_rep_penalty(torch.tensor([[0, 1]]), 2.0, -1, 0, logits)
        token, chance = torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 1)
        allowed = torch.ones(1, 4, dtype=torch.bool)
        ext.ext_c.sample_basic(logits, 1, 1, 0, 0, 0, 0, 0.5, token, chance, allowed, False, [], 0, 0, 1)
        torch.testing.assert_close(chance[0, 0], logits.softmax(1)[0, 2])
        print(ext.build_jit, logits.tolist(), token.item())
    """)  # noqa: E501
    assert results == "False [[2.0, -2.0, 3.0, 1.0]] 2"


def test_another_folder_gives_the_same_bytes(projects, built):
    again = projects.checkout().build(*BUILD, "--config=rocm6.1,cu124", "--no-cache")
    assert again.json["compiles"] == 2 * (12 + 3)
    assert [w.entry["sha256"] for w in again.wheels] == [w.entry["sha256"] for w in built.wheels]
