"""//wheels, built in a copy of the checkout through its own scripts."""

import shutil

import pytest

from support.environments import count_passed
from support.sdks import sdk

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checkout(projects):
    return projects.checkout()


def test_sphericarts_sycl_results_match_its_cpu_results(checkout, environment):
    built = checkout.build("--config=xpu")
    assert (built.json["compiles"], built.json["cache_hits"]) == (6, 0)
    wheel = built.wheel()
    assert (
        wheel.entry["path"]
        == "dist/sphericart_sycl-2.0.4+xpu-cp311-cp311-manylinux_2_28_x86_64.whl"
    )
    assert "Permission is hereby granted" in wheel.dist_info("licenses/LICENSE-MIT")
    environment.install_wheel(wheel).offer_cpu_as_sycl_device()
    compared = environment.evaluate("""
        import numpy as np
        from sphericart_sycl import spherical_harmonics

        points = np.random.default_rng(0).normal(size=(500, 3))
        for dtype, tolerance in [(np.float64, 1e-9), (np.float32, 2e-3)]:
            for l_max in (1, 3, 8):
                xyz = points.astype(dtype)
                on_host = spherical_harmonics(l_max, xyz)
                on_device = spherical_harmonics(l_max, xyz, device="accelerator")
                for found, expected in zip(on_device, on_host):
                    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
                y10 = np.sqrt(3 / (4 * np.pi)) * xyz[:, 2] / np.linalg.norm(xyz, axis=1)
                np.testing.assert_allclose(on_device[0][:, 2], y10, atol=tolerance)
                print(on_device[1].shape[2])
    """)
    assert compared.split() == ["4", "16", "81"] * 2


def test_a_target_builds_for_its_first_config_with_no_flag(checkout):
    checkout.run("bazel", "build", "//wheels:sphericart_sycl", env={"PYTOOLS_PYTHON": "3.11"})
    (built,) = (checkout.folder / "bazel-bin/wheels/sphericart_sycl").iterdir()
    assert built.read_bytes() == checkout.build().wheel().bytes


def test_manual_wheels_are_built_only_by_name(checkout):
    error = checkout.build("--config=cu124", expect=2).stderr
    assert "no wheel here supports cu124" in error
    assert "//wheels:sphericart_sycl supports xpu" in error


@pytest.mark.parametrize(("config", "compiles"), [("cu124", 7 + 3), ("cpu", 7)])
def test_torch_scatter_passes_upstreams_tests(
    checkout, torch_environment, tmp_path, config, compiles
):
    cell = [f"--config={config}", "--torch=2.5.0", "--python=3.10,3.11", "--arch=9.0"]
    built = checkout.build("//wheels:torch_scatter", *cell)
    assert [wheel.metadata["Version"] for wheel in built.wheels] == [f"2.1.2+{config}"] * 2
    assert built.json["compiles"] == compiles  # 7 .cpp and 3 .cu files, each once
    wheel = built.wheel(python="3.11")
    if config != "cpu":
        assert wheel.vendor_archs("_scatter_cuda.so") == {"sm_90"}
    tests = shutil.copytree(sdk("torch-scatter-tests"), tmp_path / "tests")
    summary = torch_environment.install_wheel(wheel, "pytest").run("-m", "pytest", "-q", tests)
    assert count_passed(summary) > 200
