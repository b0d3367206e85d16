"""`pip install` gives a `pytools` that builds a project anywhere, with the checkout gone."""

import os
import shutil
import sys

import pytest

from support.environments import UV, Environment
from support.git import commit_all, git_variables
from support.hosts import bubblewrap
from support.project import PYTOOLS, copy_checkout
from support.sdks import run
from support.setup_projects import module

pytestmark = pytest.mark.slow

WITHOUT_CHECKOUT = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}
CELLS = ("--config=cpu,cu124", "--arch=9.0")
SETUP = """
    from setuptools import Extension, setup
    setup(name="made", version="1", ext_modules=[Extension("native", ["native.c"])])
"""


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("softmax")


@pytest.fixture(scope="module")
def from_checkout(project):
    return [wheel.bytes for wheel in project.build(*CELLS).wheels]


def as_folder(checkout):
    return checkout


def as_wheel(checkout):
    run(*UV, "build", "--python", sys.executable, cwd=checkout)  # by way of a source distribution
    return next(checkout.glob("dist/*.whl"))


def as_git_url(checkout):
    commit_all(checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize(
    ("source", "python"),
    [
        (as_folder, "3.10"),
        (as_wheel, "3.14"),
        (as_git_url, "3.11"),
    ],
)
def test_it_builds_the_same_wheels_as_the_checkout(
    projects, project, from_checkout, tmp_path, source, python
):
    checkout = copy_checkout(tmp_path / "checkout")
    environment = Environment(project.folder / "venv", python)  # where users put it
    pip = (sys.executable, "-m", "pip", "--python", environment.python)
    run(*pip, "install", source(checkout), env=os.environ | WITHOUT_CHECKOUT | git_variables())
    shutil.rmtree(checkout)

    project.command = (environment.folder / "bin/pytools",)
    try:
        built = project.build(*CELLS, env=WITHOUT_CHECKOUT)
    finally:
        project.command = PYTOOLS
    assert [wheel.bytes for wheel in built.wheels] == from_checkout
    assert built.json["compiles"] == 0

    existing = projects.existing()
    existing.write({"setup.py": SETUP, "native.c": module("native", "42")})
    existing.command = (environment.folder / "bin/pytools",)
    try:
        assert existing.build(env=WITHOUT_CHECKOUT).wheel().name.startswith("made-1+cpu-")
    finally:
        existing.command = PYTOOLS
    # PyCUDA's users have an unrelated library of this name.
    assert (
        environment.evaluate("import importlib.util as u; print(u.find_spec('pytools'))") == "None"
    )
    shutil.rmtree(environment.folder)


def test_an_ordinary_user_builds_with_a_read_only_install(project, from_checkout, tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install(copy_checkout(tmp_path / "checkout"))
    host = bubblewrap("--uid", "1234", "--gid", "1234", "--ro-bind", tmp_path, tmp_path)
    project.command = (*host, environment.folder / "bin/pytools")
    try:
        built = project.build(*CELLS, "--no-cache", env={"PYTHONPATH": ""})
    finally:
        project.command = PYTOOLS
    assert [wheel.bytes for wheel in built.wheels] == from_checkout
