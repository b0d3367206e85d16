"""The XLA example, and the other ways of starting Bazel that XLA's projects need."""

import pytest

from gpuwheel.bazel.git import shorten
from support.git import commit_all, git, git_variables

pytestmark = pytest.mark.slow

CUDA = ("--config=cu124", "--arch=9.0")


def checkout(projects):
    project = projects.example("xla_op")
    project.environment = git_variables()
    project.commit = shorten(commit_all(project.folder))
    return project


@pytest.fixture(scope="module")
def project(projects):
    return checkout(projects)


@pytest.fixture(scope="module")
def cuda_wheel(project):
    return project.build(*CUDA).wheel()


def test_the_cpu_handler_is_right_under_jit(project):
    tested = project.test("--python=3.10,3.12")  # the oldest JAX that it allows, and the newest
    assert tested.wheel().name.startswith(f"xla_op-0.1.0+cpu.{project.commit}-cp310-abi3-")
    assert tested.verdicts == [("passed", "")] * 2
    assert tested.stderr.count(" 6 passed in ") == 2


def test_the_cuda_wheel_has_both_handlers(cuda_wheel, environment):
    assert cuda_wheel.vendor_archs() == {"sm_90"}
    assert "jaxlib" in cuda_wheel.sbom("build")
    platforms = environment.install_wheel(cuda_wheel).evaluate(
        "import xla_op as x; print(x.PLATFORMS)"
    )
    assert platforms == "['cpu', 'CUDA']"


def test_a_tag_sets_the_version_and_a_debug_build_says_so(project):
    git(project.folder, "tag", "v2.0")
    try:
        wheel = project.build("--debug").wheel()
    finally:
        git(project.folder, "tag", "--delete", "v2.0")
    assert wheel.metadata["Version"] == "2.0+cpu.debug"
    assert ".debug_info" in wheel.readelf("--sections")


def test_it_builds_the_same_wheel_without_bzlmod(project, cuda_wheel):
    built = project.build(*CUDA, "--", "--noenable_bzlmod")
    assert built.json["compiles"] == 4  # Its repositories have other names.
    assert built.wheel().bytes == cuda_wheel.bytes


def test_a_project_needs_no_module_file(projects):
    project = checkout(projects)
    (project.folder / "MODULE.bazel").unlink()
    project.run("bazel", "build", "//:wheel")
    assert len(list(project.folder.glob("bazel-bin/wheel/xla_op-*.whl"))) == 1
    assert not (project.folder / "MODULE.bazel").exists()


def test_bazel_7_builds_the_same_wheel(project, cuda_wheel):
    project.write({".bazelversion": "7.7.1\n"})
    try:
        assert "7.7.1" in project.run("bazel", "info", "release").stdout
        assert project.build(*CUDA).wheel().bytes == cuda_wheel.bytes
    finally:
        (project.folder / ".bazelversion").unlink()
