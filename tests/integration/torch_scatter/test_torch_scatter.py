"""torch-scatter's sdist, built unchanged."""

import re
import shutil
import tarfile

import pytest

from support.emulated import EMULATED, machine_of
from support.environments import count_passed
from support.recordings import NOT_REPLAYED
from support.sdks import archive, binutil, sdk
from support.wheels import Wheel

pytestmark = pytest.mark.slow

TORCH = "--torch=2.5.0"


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
        assert count_passed(torch_environment.run("-m", "pytest", "-q", tests)) > 200


@pytest.mark.parametrize(("config", "torch"), [("cpu", "2.5.0"), ("cu130", "2.11.0")])
def test_torch_scatter_passes_its_tests_on_aarch64(scatter, config, torch):
    cell = [f"--config={config}", f"--torch={torch}", "--arch=9.0", "--platform=aarch64"]
    tests = f"cp -r {sdk('torch-scatter-tests')} tests && pytest -q tests"
    tested = scatter.test(scatter.path, *cell, f"--test-command={tests}", "--test-requires=pytest")
    assert NOT_REPLAYED not in tested.stderr
    assert tested.verdicts == [EMULATED]
    assert int(re.search(r"(\d+) passed", tested.stderr)[1]) > 200
    assert machine_of(tested.wheel(), "_scatter_cpu.so") == "aarch64"
    assert config == "cpu" or tested.wheel().vendor_archs("_segment_csr_cuda.so") == {"sm_90"}


def test_torch_scatter_builds_for_rocm_7_and_its_default_torch(scatter):
    built = scatter.build(scatter.path, "--config=rocm7.2", "--arch=gfx950")
    assert NOT_REPLAYED not in built.stderr
    assert built.wheel().entry["torch"] == "2.14.1"
    assert built.wheel().vendor_archs("_segment_csr_cuda.so") == {"gfx950"}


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
