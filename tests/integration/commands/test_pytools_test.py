"""`pytools test`. test_softmax.py has SYCL and ROCm, and test_bundles.py a bundle."""

import pytest

from support.small_wheels import EXTENSION, PYPROJECT, add_wheel, package_of

PURE = 'gpu_wheel(name = "wheel", pyproject = "pyproject.toml", deps = ["helper.py"])\n'
CHECK = """
    import os, sys, helper, small
    assert small.answer == "42"
    assert sys.argv[1:] == ["cpu", os.environ["PROJECT"]]
    assert os.listdir(".") == ["checks"] and not os.getcwd().startswith(sys.argv[2])
    assert "PYTHONPATH" not in os.environ
    import six
    print("checked on", sys.version_info[1], "with helper", helper.VERSION)
"""


@pytest.mark.slow
def test_each_cell_gets_a_clean_environment_of_its_python(project):
    files = {"pyproject.toml": PYPROJECT.replace("small", "helper"), "helper.py": "VERSION = 1"}
    helper = add_wheel(project, "", "", PURE, files)
    small = add_wheel(project, files={"pyproject.toml": PYPROJECT + 'dependencies = ["helper"]'})
    project.write({"checks/check.py": CHECK})
    command = "if python -c 'import small' 2>&-; then python checks/check.py {config} {project}; fi"
    options = [f"--test-command={command}", "--test-sources=checks", "--test-requires=six>=1,<2"]
    tested = project.test(
        helper, small, "--python=3.7,3.11", *options, env={"PROJECT": str(project.folder)}
    )
    assert [(each["target"], each["python"], each["status"]) for each in tested.json["tests"]] == [
        (target, python, "passed") for target in (helper, small) for python in ("3.7", "3.11")
    ]
    assert "checked on 7 with helper 1" in tested.stderr
    assert "checked on 11 with helper 1" in tested.stderr


def test_a_failing_command_exits_1_with_its_output(project):
    label = add_wheel(project)
    assert project.test(label).verdicts == [("passed", "it imports; no `test-command` is set")]
    failed = project.test(label, "--test-command=echo it went $((2 * 2)); exit 3", expect=1)
    assert failed.verdicts == [("failed", "the test command exited 3")]
    assert "it went 4" in failed.stderr


@pytest.mark.parametrize("suffix", [True, False])
def test_an_extension_that_crashes_on_load_fails(project, suffix):
    source = """
        #include <stdlib.h>
        __attribute__((constructor)) static void crash(void) { abort(); }
        const char* answer(void) { return ""; }
    """
    extension = EXTENSION.replace("srcs", f"abi_suffix = {suffix}, srcs")
    label = add_wheel(project, extension=extension, files={"answer.c": source})
    ((status, detail),) = project.test(label, "--test-command=true", expect=1).verdicts
    assert (status, detail[-22:]) == ("failed", "was killed by signal 6")


@pytest.mark.slow
def test_a_requirement_that_cannot_be_met_fails(project):
    label = add_wheel(project, files={"pyproject.toml": PYPROJECT + 'dependencies = ["six>=99"]'})
    failed = project.test(label, expect=1)
    assert failed.verdicts == [("failed", "it cannot be installed")]
    assert "six>=99" in failed.stderr


@pytest.mark.slow
def test_what_builds_is_tested_and_the_failure_stands(project):
    broken = {"answer.c": "syntax error", "pyproject.toml": PYPROJECT.replace("small", "bad")}
    good, bad = add_wheel(project), add_wheel(project, files=broken)
    assert project.test(good, bad, expect=1).json["tests"] == []
    tested = project.test(good, bad, "--keep-going", f"--out={package_of(good)}/out", expect=1)
    assert [(each["target"], each["status"]) for each in tested.json["tests"]] == [(good, "passed")]


@pytest.mark.parametrize("path", ["missing", "../project0", "/"])
def test_test_sources_must_be_in_the_project(project, path):
    error = project.test(f"--test-sources={path}", expect=2).stderr
    assert f"`test-sources` has '{path}', which is no path inside" in error


@pytest.mark.slow
def test_a_torch_extension_gets_its_torch_and_one_for_rocm_is_not_tested(projects):
    command = "python -c 'import torch, torch_op; print(\"torch is\", torch.__version__)'"
    cells = ["--config=cpu,rocm6.1", "--torch=2.5.0", "--arch=gfx90a"]
    tested = projects.example("torch_op").test(*cells, f"--test-command={command}")
    assert [status for status, _ in tested.verdicts] == ["passed", "not-tested"]
    assert "torch is 2.5.0+cu124" in tested.stderr
