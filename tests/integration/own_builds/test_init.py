"""`pytools init`."""

import os

import pytest

from gpuwheel.common.files import read_toml
from gpuwheel.common.paths import cache_dir
from support.project import Project
from support.sdks import ROOT, run, sdk
from support.setup_projects import ATTENTION, CMAKE

WRITTEN = ["MODULE.bazel", "BUILD", ".bazelrc", "tools/bazel", "pyproject.toml"]


def check_files(project):
    for name in WRITTEN:
        text = (project.folder / name).read_text()
        assert not [path for path in (project.folder, ROOT, cache_dir()) if str(path) in text]
    assert os.access(project.folder / "tools/bazel", os.X_OK)
    buildifier = sdk("buildifier") / "bin/buildifier"
    run(buildifier, "-mode=diff", "-lint=warn", "BUILD", "MODULE.bazel", cwd=project.folder)


@pytest.fixture(scope="module")
def new(projects, tmp_path_factory):
    parent = Project(tmp_path_factory.mktemp("new"))
    parent.run("init", "My Kernels")
    project = Project(parent.folder / "My Kernels")
    check_files(project)
    return projects.adopt(project)


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cpu", "xpu"])
def test_an_empty_folder_gets_a_project_that_works(new, environment, config):
    environment.install_wheel(new.build(f"--config={config}").wheel())
    if config == "xpu":
        environment.offer_cpu_as_sycl_device()
    code = "import my_kernels; print(my_kernels.scale([1, 2], 3))"
    assert environment.evaluate(code) == "[3.0, 6.0]"


@pytest.mark.slow
def test_the_new_project_builds_for_gpus(new):
    built = new.build("--config=cu124,rocm6.1", "--arch=9.0,gfx90a")
    assert [wheel.vendor_archs() for wheel in built.wheels] == [{"sm_90"}, {"gfx90a"}]


@pytest.mark.parametrize("name", ["BUILD", "BUILD.bazel", "MODULE.bazel"])
def test_it_refuses_a_folder_that_has_bazel_files(tmp_path, name):
    project = Project(tmp_path)
    project.write({name: "mine"})
    assert (
        f"{name} exists, and `pytools init` overwrites nothing"
        in project.run("init", expect=2).stderr
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_it_keeps_other_files_that_it_would_write(tmp_path):
    project = Project(tmp_path)
    project.write({".bazelrc": "mine", "csrc/scale.h": "mine", "tools": "mine"})
    assert project.run("init").stdout.count("kept your") == 3
    assert {(tmp_path / name).read_text() for name in (".bazelrc", "csrc/scale.h")} == {"mine"}


@pytest.mark.slow
def test_an_existing_project_keeps_its_own_build_and_shares_its_kernels(
    projects, torch_environment
):
    project = projects.existing()
    own = b"[tool.black]\r\nline-length = 100"
    project.write(ATTENTION)
    (project.folder / "pyproject.toml").write_bytes(own)
    project.run("init", "--config=cu124,rocm6.1", "--torch=2.5.0", "--python=3.10,3.11")
    check_files(project)
    assert (project.folder / "pyproject.toml").read_bytes().startswith(own)
    settings = read_toml(project.folder / "pyproject.toml")["tool"]["pytools"]
    assert settings["config"] == ["cu124", "rocm6.1"]

    built = projects.adopt(project).build("--config=cu124", "--python=3.10,3.11")
    assert built.json["compiles"] == 2 + 2
    wheel = built.wheel(python="3.11")
    assert wheel.vendor_archs() == {"sm_80", "sm_90"}
    code = "import attention._C; print(attention._C.answer())"
    assert torch_environment.install_wheel(wheel).evaluate(code) == "42"
    assert project.build("--config=rocm6.1", "--arch=gfx90a").wheel().vendor_archs() == {"gfx90a"}


@pytest.mark.slow
def test_a_project_that_uses_cmake_gets_a_source_wheel(projects):
    project = projects.existing()
    project.write(CMAKE)
    project.run("init", "--config=cpu", "--python=3.11", "--env=CMAKE_ARGS=-DANSWER=7")
    check_files(project)
    assert '"CMAKE_ARGS": "-DANSWER=7"' in (project.folder / "BUILD").read_text()
    assert projects.adopt(project).build().wheel().name.startswith("made-2.0+cpu-cp311")


@pytest.mark.slow
def test_a_library_that_is_only_mentioned_fails_no_config_that_lacks_it(projects):
    project = projects.existing()
    unused = "#include <curand.h>\n#include <cufft.h>\n"
    project.write(CMAKE | {"unused.cu": unused})
    assert "rocm builds get no cufft" in project.run("init", "--config=cu124,rocm6.1").stderr
    check_files(project)
    written = "".join((project.folder / "BUILD").read_text().split())
    assert '["@gpuwheel//:curand"]+select({"@gpuwheel//:is_cuda":["@gpuwheel//:cufft"],' in written
    projects.adopt(project).run("fetch")
