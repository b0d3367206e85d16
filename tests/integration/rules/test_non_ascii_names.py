"""Names in any script, wherever Bazel hands them back to us. It wants ASCII only of packages."""

import json
import sys
import tarfile

import pytest

from support.sdks import run
from support.small_wheels import EXTENSION, LOAD, MODULE, PYPROJECT

pytestmark = pytest.mark.slow

# As Latin-1, a byte of Å or 全 is a line break, and one of à is a space.
NAME = "Å全à"
RULES = f"""
gpu_library(name = "lib", srcs = ["{NAME}.c"], hdrs = ["{NAME}.h"], defines = ["X={NAME}"])
gpu_wheel(name = "{NAME}", pyproject = "{NAME}.d/pyproject.toml", deps = [":native", "{NAME}.txt"])
"""


@pytest.fixture(scope="module", params=["8.7.0", "7.7.1"])
def project(projects, request):
    made = projects.empty(NAME)
    files = {
        ".bazelversion": request.param,
        "BUILD": LOAD + EXTENSION + RULES,
        "module.c": MODULE,
        f"{NAME}.d/pyproject.toml": PYPROJECT,
        f"{NAME}.c": f'#include "{NAME}.h"\nconst char* answer(void) {{ return ANSWER; }}',
        f"{NAME}.h": '#define ANSWER "42"',
        f"{NAME}.txt": "data",
    }
    made.write(files)
    return made


@pytest.mark.parametrize("pattern", ["//...", f"//:{NAME}"])
def test_a_wheel_is_built_and_reported_under_its_own_name(project, pattern):
    wheel = project.build(pattern).wheel()
    assert wheel.entry["target"] == f"//:{NAME}"
    assert f"{NAME}.txt" in wheel.payload


def test_a_dry_run_reads_the_pyproject(project):
    project.write({f"{NAME}.d/pyproject.toml": PYPROJECT + 'requires-python = ">=3.12"'})
    try:
        assert "requires Python >=3.12" in project.build("--dry-run", expect=2).stderr
    finally:
        project.write({f"{NAME}.d/pyproject.toml": PYPROJECT})


def test_compile_commands_name_the_files(project):
    project.build("--compile-commands")
    entries = json.loads((project.folder / "compile_commands.json").read_bytes())
    assert str(project.folder / f"{NAME}.c") in [entry["file"] for entry in entries]


def test_an_sdist_holds_the_files(project, tmp_path):
    project.write({"pyproject.toml": PYPROJECT})
    hook = "import sys, gpuwheel.backend as b; b.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", hook, tmp_path, cwd=project.folder)
    with tarfile.open(tmp_path / "small-1.0.tar.gz") as archive:
        assert {f"small-1.0/{NAME}.{end}" for end in ("c", "h", "txt")} <= set(archive.getnames())
