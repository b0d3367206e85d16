"""One small build for every Python and torch that gpuwheel lists, and for ones that it does not."""

import json
import shutil

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.table import load_table
from support.environments import Environment

RELEASES = load_table().releases

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def softmax(projects):
    return projects.example("softmax")


@pytest.fixture(scope="module")
def torch_op(projects):
    return projects.example("torch_op")


@pytest.mark.parametrize("python", RELEASES["python"])
def test_each_listed_python_gets_a_wheel_that_runs(softmax, python, tmp_path):
    wheel = softmax.build(f"--python={python}").wheel()
    assert (
        Environment(tmp_path / "env", python).install_wheel(wheel).check("softmax", "host") == "cpu"
    )


def check_torch(project, torch, folder):
    """Builds for the first and last CUDA of PyPI's major version, and runs each wheel there."""
    major = Catalog.load(project.folder).torches[torch].cuda[:2]
    configs = {"12": "cpu,cu121,cu129", "13": "cpu,cu130,cu132"}[major]
    built = project.build(f"--config={configs}", f"--torch={torch}", "--arch=9.0")
    assert len(built.wheels) == 3
    # Its own download cache too, since each torch takes gigabytes.
    environment = Environment(folder / "env").install(f"torch=={torch}", "numpy<2", "--no-cache")
    try:
        for wheel in built.wheels:
            assert environment.install_wheel(wheel).check("torch_op", "cpu").startswith(torch)
            assert wheel.entry["config"] == "cpu" or wheel.vendor_archs() == {"sm_90"}
    finally:
        shutil.rmtree(environment.folder)


@pytest.mark.parametrize("torch", RELEASES["torch"])
def test_each_listed_torch_gets_wheels_that_run(torch_op, torch, tmp_path):
    check_torch(torch_op, torch, tmp_path)


def test_a_torch_that_the_project_locks(torch_op, tmp_path):
    assert "pytools lock --torch=2.7.1" in torch_op.build("--torch=2.7.1", expect=3).stderr
    torch_op.run("lock", "--torch=2.7.1")
    facts = json.loads((torch_op.folder / "pytools.lock").read_text())["sdks"]["torch-2.7.1"][
        "torch"
    ]
    assert (facts["cuda"], facts["cxx11_abi"]) == ("12.6", True)
    check_torch(torch_op, "2.7.1", tmp_path)
