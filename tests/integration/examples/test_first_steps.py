"""The commands of the README, the tutorial and the CMake example, as they are written."""

import json
import os
import shutil
import sys

import pytest

from support.docs import cmake_example, shell_blocks
from support.project import Project, copy_checkout
from support.recordings import recorded_units
from support.sdks import run
from support.setup_projects import ATTENTION
from support.wheels import Wheel

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    copy_checkout(folder / "gpuwheel")
    run(sys.executable, "-m", "venv", folder / "venv")
    yield folder
    for project in ("gpuwheel/examples/softmax", "my_project", "scaler"):
        if (folder / project).exists():
            Project(folder / project).run("bazel", "clean", "--expunge")
    shutil.rmtree(folder)


def follow(script, home, folder):
    variables = os.environ | {"PATH": f"{home}/venv/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
    return run("bash", "-e", "-c", script.replace("~/", f"{home}/"), cwd=folder, env=variables)


def names(folder):
    return sorted(path.name.partition("-cp3")[0] for path in folder.glob("*.whl"))


def test_the_readmes_commands_work(home):
    installed, in_a_clone = shell_blocks("README.md")
    clone = home / "gpuwheel"
    Project(home / "my_project").write(ATTENTION)
    follow(installed, home, clone)
    assert names(clone / "dist") == ["attention-1.0+cu124"] * 3
    assert (home / "new_project/BUILD").exists()
    shutil.rmtree(clone / "dist")
    # Its last line is running already.
    printed = follow(in_a_clone.removesuffix("tools/test\n"), home, clone)
    assert "passed" in printed.splitlines()[-1]
    labels = ["cpu", "cu124", "rocm6.1", "xpu"]
    assert set(names(clone / "dist")) == {f"gpu_softmax-0.1.0+{label}" for label in labels}


def test_the_tutorials_commands_work(home):
    follow("pip install .", home, home / "gpuwheel")
    printed = follow("".join(shell_blocks("docs/tutorial.md")), home, home)
    project = home / "scaler"
    assert "dist/scaler-0.1.0+cu124-cp311-cp311-manylinux_2_24_x86_64.whl" in printed
    assert len([line for line in printed.splitlines() if line.endswith(" passed")]) == 2
    assert len(json.loads((project / "compile_commands.json").read_text())) == 3
    variants = sorted(path.parent.name for path in project.glob("site/*/scaler"))
    assert variants == ["cpu", "cu124", "rocm6.1", "xpu"]


def test_the_cmake_example_builds_and_imports(home, projects):
    follow("pip install .", home, home / "gpuwheel")
    files, commands = cmake_example()
    project = projects.existing()
    project.write(files)
    printed = follow(commands, home, project.folder)
    assert printed.count(" passed: it imports") == 2
    assert names(project.folder / "dist") == ["gpu_scale-1.0+cu124"] * 2
    for python in ("311", "312"):
        (path,) = project.folder.glob(f"dist/*-cp{python}-cp{python}-*.whl")
        wheel = Wheel(path, {"config": "cu124"})
        module = f"gpu_scale/_native.cpython-{python}-x86_64-linux-gnu.so"
        assert wheel.payload == ["gpu_scale/__init__.py", module]
        assert wheel.vendor_archs() == {"sm_80", "sm_90", "compute_90"}
    kernels = [unit for unit in recorded_units(project.folder) if unit.name == "scale.cu"]
    assert len({unit.attempt or unit.key for unit in kernels}) == 1
    assert "nanobind" in (project.folder / "pytools.lock").read_text()
