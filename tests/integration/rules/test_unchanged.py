"""While no file changes, `pytools` does not ask Bazel for the wheel targets again."""

from pathlib import Path

import pytest

from support.project import Project
from support.small_wheels import LOAD, PYPROJECT, add_wheel

pytestmark = pytest.mark.slow

WHEEL_FOR_EACH = "[gpu_wheel(name = n, pyproject = n + '.toml', deps = []) for n in {}]\n"


@pytest.fixture(scope="module")
def project(projects):
    return projects.empty()


def names(project, target):
    cells = project.build("--dry-run", target).json["wheels"]
    return [cell["target"].partition(":")[2] for cell in cells]


def metadata(*names):
    return {f"{name}.toml": PYPROJECT.replace("small", name) for name in names}


def test_a_second_build_needs_no_query(project):
    label = add_wheel(project)
    project.build(label)
    pid = Path(project.run("bazel", "info", "output_base").stdout.strip(), "server/server.pid.txt")
    assert pid.exists()
    project.run("bazel", "shutdown")
    assert names(project, label) == ["wheel"]
    assert not pid.exists()


def test_a_file_that_a_glob_finds_is_seen(project):
    build_file = LOAD + WHEEL_FOR_EACH.format("[file[:-5] for file in glob(['*.toml'])]")
    project.write({"BUILD": build_file} | metadata("one"), "globbed")
    assert names(project, "globbed") == ["one"]
    project.write(metadata("two"), "globbed")
    assert names(project, "globbed") == ["one", "two"]
    (project.folder / "globbed/one.toml").unlink()
    assert names(project, "globbed") == ["two"]


@pytest.mark.parametrize("place", ["own", ".hidden", "module"])
def test_an_edit_of_a_loaded_file_is_seen_wherever_it_is(project, tmp_path, place):
    owner, label = Project(project.folder / place), f"//{place}:names.bzl"
    if place == "module":
        owner, label = Project(tmp_path), "@other//:names.bzl"
        owner.write({"MODULE.bazel": "module(name = 'other')"})
        with (project.folder / "MODULE.bazel").open("a") as module:
            module.write("bazel_dep(name = 'other')\n")
            module.write(f"local_path_override(module_name = 'other', path = '{tmp_path}')\n")
    owner.write({"BUILD": "", "names.bzl": "NAMES = ['one']"})
    build_file = f"{LOAD}load('{label}', 'NAMES')\n{WHEEL_FOR_EACH.format('NAMES')}"
    project.write({"BUILD": build_file} | metadata("one", "two"), "loading")
    assert names(project, "loading") == ["one"]
    owner.write({"names.bzl": "NAMES = ['two']"})
    assert names(project, "loading") == ["two"]
