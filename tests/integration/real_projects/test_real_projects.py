"""Published projects, built unchanged."""

import re
import shutil
import signal
import tarfile

import pytest

from support.environments import Environment
from support.recordings import NOT_REPLAYED, recorded_units
from support.sdks import archive, binutil, sdk
from support.wheels import Wheel

pytestmark = pytest.mark.slow

TORCH = "--torch=2.5.0"


def passed(summary):
    return int(re.search(r"(\d+) passed", summary.splitlines()[-1])[1])


@pytest.fixture(scope="module")
def scatter(projects):
    return projects.existing(archive("torch-scatter", "torch-scatter"))


@pytest.mark.parametrize(
    ("config", "arch", "compiles"),
    # Under an accelerator, its 7 .cpp files go into the `_cpu` and the `_cuda` libraries.
    [("cpu", "sm_90", 7), ("cu124", "sm_90", 2 * 7 + 3), ("rocm6.1", "gfx90a", 2 * 7 + 3)],
)
def test_torch_scatter_builds_for_three_pythons_with_every_compile_replayed(
    scatter, torch_environment, tmp_path, config, arch, compiles
):
    cell = [f"--config={config}", f"--arch={arch}", TORCH, "--python=3.10,3.11,3.12"]
    built = scatter.build(scatter.path, *cell)
    assert NOT_REPLAYED not in built.stderr
    assert (len(built.wheels), built.json["compiles"]) == (3, compiles)
    wheel = built.wheel(python="3.11")
    if config != "cpu":
        assert wheel.vendor_archs("_segment_csr_cuda.so") == {arch}
    if config != "rocm6.1":
        tests = shutil.copytree(sdk("torch-scatter-tests"), tmp_path / "tests")
        torch_environment.install_wheel(wheel, "pytest")
        assert passed(torch_environment.run("-m", "pytest", "-q", tests)) > 200


def test_torch_scatters_wheel_is_as_setuptools_own(scatter, torch_environment, tmp_path):
    ours = scatter.build(scatter.path, TORCH).wheel()
    with tarfile.open(scatter.path) as tar:
        tar.extractall(tmp_path, filter="data")
    (source,) = tmp_path.iterdir()
    torch_environment.install("setuptools", "ninja")
    script = f"""
        import os, setuptools.build_meta as backend
        os.chdir({str(source)!r})
        backend.__legacy__.build_wheel({str(tmp_path)!r})
    """
    compilers = {"CC": str(binutil("gcc")), "CXX": str(binutil("g++")), "PATH": "/usr/bin:/bin"}
    torch_environment.evaluate(script, **compilers)
    theirs = Wheel(next(tmp_path.glob("*.whl")))

    renamed = {name.replace("2.1.2+cpu", "2.1.2"): data for name, data in ours.members.items()}
    del renamed["torch_scatter-2.1.2.dist-info/sboms/gpuwheel.cdx.json"]
    assert renamed.keys() == theirs.members.keys()
    differing = [name for name, data in renamed.items() if data != theirs.members[name]]
    binaries = [name for name in renamed if name.endswith(".so")]
    assert {name.rpartition("/")[2] for name in set(differing) - set(binaries)} == {
        "METADATA",
        "RECORD",
        "WHEEL",
    }
    metadata = ours.dist_info("METADATA").replace("Version: 2.1.2+cpu", "Version: 2.1.2")
    assert metadata.replace("Requires-Dist: torch==2.5.*\n", "") == theirs.dist_info("METADATA")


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
    assert passed(summary) > 100


def test_sphericart_builds_through_cmake(projects, environment):
    project = projects.existing(archive("sphericart", "sphericart"))
    # It clones a library that only its CUDA code needs.
    assert "It wants the network" in project.build(project.path, expect=1).stderr
    defines = "-DFETCHCONTENT_FULLY_DISCONNECTED=ON -DSPHERICART_ENABLE_CUDA=OFF"
    built = project.build(project.path, f"--env=CMAKE_ARGS={defines}", "--python=3.11,3.12")
    assert NOT_REPLAYED not in built.stderr
    assert built.wheel().name.startswith("sphericart-2.0.4+cpu-py3-none-manylinux")
    error = environment.install_wheel(built.wheel(), "scipy").evaluate("""
        import numpy as np, sphericart
        from scipy.special import sph_harm_y

        xyz = np.random.default_rng(0).normal(size=(200, 3))
        polar = np.arccos(xyz[:, 2] / np.linalg.norm(xyz, axis=1))
        azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])

        def real_harmonic(l, m):
            y = sph_harm_y(l, abs(m), polar, azimuth)
            return y.real if m == 0 else (-1) ** m * np.sqrt(2) * (y.real if m > 0 else y.imag)

        expected = [real_harmonic(l, m) for l in range(9) for m in range(-l, l + 1)]
        print(abs(sphericart.SphericalHarmonics(8).compute(xyz) - np.stack(expected, 1)).max())
    """)
    assert float(error) < 1e-10


def test_timm_is_one_pure_wheel_for_all_cells(projects):
    project = projects.existing(archive("timm"))
    built = project.build(project.path, "--config=cpu,cu124,xpu", "--python=3.10,3.11,3.12")
    assert (built.wheel().name, built.json["compiles"]) == ("timm-1.0.32-py3-none-any.whl", 0)
    assert "timm/models/resnet.py" in built.wheel().payload


USES = {
    # Cython and numpy.
    "pycocotools": """
        import numpy as np
        from pycocotools import mask
        print(mask.area(mask.encode(np.ones((6, 7), np.uint8, order="F"))))
    """,
    # Its own build_ext, with OpenMP and -march=native.
    "hnswlib": """
        import hnswlib, numpy as np
        index = hnswlib.Index("l2", 1)
        index.init_index(100)
        index.add_items(np.arange(100).reshape(-1, 1))
        print(index.knn_query([[42.2]])[0].item())
    """,
    # Meson.
    "contourpy": """
        import contourpy
        lines = contourpy.contour_generator(x=[0, 84], y=[0, 1], z=[[0, 2], [0, 2]]).lines(1)
        print(int(lines[0][0, 0]))
    """,
}


@pytest.mark.parametrize("name", USES)
def test_other_native_projects_are_as_their_own_builds_make_them(projects, environment, name):
    project = projects.existing(archive(name))
    built = project.build(project.path)
    assert NOT_REPLAYED not in built.stderr
    replayed, own = built.wheel(), project.build(project.path, "--way=general").wheel()
    assert (replayed.name, replayed.modes) == (own.name, own.modes)
    assert replayed.dist_info("METADATA") == own.dist_info("METADATA")
    assert environment.install_wheel(own).evaluate(USES[name]) == "42"
    replayed.path.write_bytes(replayed.bytes)
    assert environment.install_wheel(replayed).evaluate(USES[name]) == "42"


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
