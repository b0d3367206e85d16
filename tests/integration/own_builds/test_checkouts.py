"""A project's build sees its checkout as it is, and just the requirements that it has now."""

import json
import shutil

import pytest

from support.git import commit_all, git, git_variables
from support.project import Project
from support.setup_projects import module

pytestmark = pytest.mark.slow

SETUP = """
    import importlib.util, json, subprocess
    import psutil  # undeclared
    from setuptools import Extension, setup

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], text=True).strip()

    facts = {"changed": git("diff-index", "HEAD"), "six": bool(importlib.util.find_spec("six"))}
    setup(
        name="pk",
        version=git("describe", "--tags", "--dirty=+dirty"),
        description=json.dumps(facts),
        packages=["pk"],
        package_data={"pk": ["helper", "venv/*"]},
        ext_modules=[Extension("pk.m", ["m.c", "../core/x.c"])],
    )
"""
SCM = """
    [build-system]
    requires = ["setuptools", "setuptools-scm"]
    [project]
    name = "pk"
    dynamic = ["version"]
    [tool.setuptools]
    packages = ["pk"]
    [tool.setuptools_scm]
"""
CHECKS_MODES = """
    import os, setuptools
    assert os.access("pk/helper", os.X_OK) and os.readlink("pk/link") == "helper"
    setuptools.setup()
"""
#: The BUILD file that `pytools init` wrote at first.
RELEASED_BUILD = """
    load("@gpuwheel//:defs.bzl", "source_wheel")

    source_wheel(
        name = "wheel",
        srcs = glob(
            ["*", "pk/**"],
            exclude = [
                "**/*.pyc", "*bazelrc", "BUILD", "MODULE.bazel", "build/bdist.*/**",
                "build/lib*/**", "build/temp.*/**", "pytools.lock", "tools/bazel",
            ],
        ),
        configs = ["cpu"],
        pure = True,
    )
"""


def write_package(project):
    project.write(dict.fromkeys(["pk/__init__.py", "pk/helper", "pk/venv/pyvenv.cfg"], ""))
    (project.folder / "pk/helper").chmod(0o755)


def tag(folder, name):
    commit_all(folder)
    git(folder, "tag", name)


@pytest.fixture(scope="module")
def nested(projects):
    """A project in a subfolder of its repository."""
    project = projects.existing()
    project.environment = git_variables()
    project.write({"setup.py": SETUP, "m.c": module("m", "x()", "int x(void);")})
    write_package(project)
    Project(project.folder.parent).write({"core/x.c": "int x(void) { return 5; }"})
    tag(project.folder.parent, "2.3.0")
    return project


def test_a_subfolder_gets_git_its_neighbours_and_only_its_requirements(nested, environment):
    with_six = nested.build("--build-requires=six").wheel()
    assert json.loads(with_six.metadata["Summary"]) == {"changed": "", "six": True}
    wheel = nested.build("--offline").wheel()
    assert json.loads(wheel.metadata["Summary"]) == {"changed": "", "six": False}
    assert wheel.name.startswith("pk-2.3.0+cpu-")
    assert "pk/venv/pyvenv.cfg" in wheel.payload
    assert environment.install_wheel(wheel).evaluate("import pk.m; print(pk.m.answer())") == "5"


def test_compile_commands_name_a_subfolders_sources_and_its_neighbours(nested):
    nested.build("--compile-commands")
    entries = json.loads((nested.folder / "compile_commands.json").read_text())
    sources = {nested.folder / "m.c", nested.folder.parent / "core/x.c"}
    assert {entry["file"] for entry in entries} == set(map(str, sources))


def test_a_failure_over_a_left_out_file_says_so(nested):
    source = (nested.folder / "m.c").read_text()
    nested.write({"dist/made.h": "", "m.c": '#include "dist/made.h"\n' + source})
    error = nested.build(expect=1).stderr
    nested.write({"m.c": source})
    assert "the failure names dist/made.h, which the build does not see" in error


def test_a_worktree_on_a_host_with_no_git_gives_the_same_bytes(projects, tmp_path):
    first, second = projects.existing(), projects.existing()
    first.environment = git_variables()
    first.write({"pyproject.toml": SCM})
    write_package(first)
    tag(first.folder, "v2.3.0")
    git(first.folder, "worktree", "add", second.folder)
    for name in ("bash", "sh", "uname", "env"):
        (tmp_path / name).symlink_to(shutil.which(name))
    second.environment = {"PATH": str(tmp_path)}
    wheel = first.build().wheel()
    assert wheel.name == "pk-2.3.0-py3-none-any.whl"
    assert second.build().wheel().bytes == wheel.bytes


def test_after_init_the_build_still_sees_the_checkout(projects):
    project = projects.existing()
    project.environment = git_variables()
    project.write({"pyproject.toml": SCM, "setup.py": CHECKS_MODES, "dist/.gitkeep": ""})
    write_package(project)
    (project.folder / "pk/link").symlink_to("helper")
    tag(project.folder, "v1.0")
    project.run("init", "--python=3.11")
    projects.adopt(project)
    tag(project.folder, "v2.0")
    wheel = project.build("--out=wheels").wheel()
    assert wheel.name == "pk-2.0-py3-none-any.whl"
    assert wheel.payload == ["pk/__init__.py", "pk/helper", "pk/link", "pk/venv/pyvenv.cfg"]
    assert project.build("--out=wheels").json["compiles"] == 0

    project.write({"pk/__init__.py": "EDITED = 1"})
    edited = project.build().wheel()
    assert edited.name.startswith("pk-2.1.dev0")
    assert edited.members["pk/__init__.py"] == b"EDITED = 1"

    project.write({"BUILD": RELEASED_BUILD})
    tag(project.folder, "v3.0")
    released = project.build().wheel()
    assert released.name == "pk-3.0-py3-none-any.whl"

    # A list of the user's own is taken at its word.
    own = RELEASED_BUILD.replace('"BUILD",', '"BUILD", "pk/__init__.py",')
    project.write({"BUILD": own.replace("pure = True", 'pure = True, version = "4"')})
    (project.folder / "setup.py").unlink()
    project.write({"pk/other.py": ""})
    assert project.build().wheel().payload == ["pk/other.py"]
