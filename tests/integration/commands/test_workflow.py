"""The reusable workflow's scripts, run as a runner would. `tools/lint` checks the rest."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
import yaml

from support.project import PYTOOLS
from support.sdks import ROOT, run, sdk
from support.small_wheels import PYPROJECT, add_wheel, package_of

WORKFLOWS = {
    path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*.yml")
}
JOBS = WORKFLOWS["wheels"]["jobs"]
NIGHTLY = WORKFLOWS["nightly"]["jobs"]["stack"]
WITH_KERNEL = 'gpu_library(name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"])\n'
OTHER_PYPROJECT = PYPROJECT.replace("small", "other")
# The first major of each whose action.yml says `using: node24`.
NODE_24 = {
    "cache": 5,
    "checkout": 5,
    "download-artifact": 7,
    "setup-python": 6,
    "upload-artifact": 6,
}


def find_step(job, text):
    """The position and the content of the only step that holds this text."""
    (found,) = [(n, step) for n, step in enumerate(job["steps"]) if text in json.dumps(step)]
    return found


def run_shell_step(name, home):
    _, step = find_step(JOBS["build"], f'"id": "{name}"')
    runner = {"HOME": str(home), "RUNNER_TEMP": str(home)}
    run("bash", "-ec", step["run"], env=os.environ | runner)


@pytest.fixture
def run_step(projects, tmp_path):
    project = projects.empty()
    add_wheel(project, WITH_KERNEL)
    (tmp_path / "pytools").write_text(f'#!/bin/sh\nexec {shlex.join(PYTOOLS)} "$@"\n')
    (tmp_path / "pytools").chmod(0o755)

    def run_it(name, **variables):
        (step,) = [step for step in JOBS[name]["steps"] if step.get("id") == name]
        output = tmp_path / "output"
        output.write_text("")
        environment = os.environ | {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "GITHUB_OUTPUT": str(output),
            "PROJECT": project.folder.name,
            "ARGUMENTS": "--arch '8.0 9.0'",
            "PYTOOLS_PYTHON": "3.10,3.11",
        }
        run(
            sys.executable,
            "-c",
            step["run"],
            cwd=project.folder.parent,
            env=environment | variables,
        )
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    run_it.project = project
    return run_it


@pytest.mark.slow
def test_each_config_gets_one_job_and_an_artifact_of_its_own(run_step, tmp_path):
    outputs = run_step("plan", PYTOOLS_CONFIG="cpu, CUDA12.4")
    jobs, artifacts = json.loads(outputs["jobs"]), json.loads(outputs["artifacts"])
    assert [job["config"] for job in jobs] == ["cpu", "cu124"]
    assert [job["name"] for job in jobs] == artifacts
    other_call = run_step("plan", PYTOOLS_CONFIG="cpu,cu124", PYTOOLS_PYTHON="3.12")
    assert len({*artifacts, *json.loads(other_call["artifacts"])}) == 4

    wheels = tmp_path / "wheels"
    job = {"PYTOOLS_CONFIG": "cu124", "PYTOOLS_OUT": str(wheels), "PYTOOLS_REMOTE_CACHE": ""}
    summary = tmp_path / "summary"
    run_step("build", COMMAND="test", GITHUB_STEP_SUMMARY=str(summary), **job)
    assert summary.read_text().endswith("2 passed\n")
    assert sorted(path.name.split("-")[1:3] for path in wheels.iterdir()) == [
        ["1.0+cu124", "cp310"],
        ["1.0+cu124", "cp311"],
    ]


@pytest.mark.slow
def test_the_jobs_come_from_the_rows_of_a_matrix(run_step, tmp_path):
    rows = [
        '{ config = "cu124", python = "3.10" }',
        '{ config = "cu124", python = "3.11", platform = ["x86_64", "aarch64"] }',
        '{ config = "cpu", python = "3.11" }',
    ]
    run_step.project.write({"pyproject.toml": f"[tool.pytools]\nmatrix = [{', '.join(rows)}]"})
    jobs = json.loads(run_step("plan", PYTOOLS_PYTHON="")["jobs"])
    assert [job["title"] for job in jobs] == ["cu124", "cu124-aarch64", "cpu"]

    job = {"PYTOOLS_CONFIG": jobs[1]["config"], "PYTOOLS_PLATFORM": jobs[1]["platform"]}
    job |= {"PYTOOLS_OUT": str(tmp_path / "wheels"), "PYTOOLS_REMOTE_CACHE": ""}
    run_step("build", COMMAND="test", PYTOOLS_PYTHON="", **job)
    (wheel,) = (tmp_path / "wheels").iterdir()
    assert re.fullmatch(r"small-1.0\+cu124-cp311-.*_aarch64.whl", wheel.name)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["7.7.1", "8.7.0"])
def test_the_saved_disk_cache_holds_just_what_the_last_build_used(projects, tmp_path, release):
    project, cache = projects.empty(), tmp_path / ".cache/gpuwheel/actions"
    project.write({".bazelrc": f"build --disk_cache={cache}", ".bazelversion": release})
    kept, changed = add_wheel(project), add_wheel(project)

    def run_job(text):
        source = f'const char* answer(void) {{ return "{text}"; }}'
        project.write({"answer.c": source, "pyproject.toml": OTHER_PYPROJECT}, package_of(changed))
        project.run("bazel", "clean")
        run_shell_step("start", tmp_path)
        built = project.build(kept, changed)
        run_shell_step("prune", tmp_path)
        blobs = b"".join(path.read_bytes() for path in cache.glob("cas/*/*"))
        return built.json["compiles"], set(re.findall(rb"(?:first|second) answer", blobs))

    assert run_job("first answer")[1] == {b"first answer"}
    assert run_job("second answer") == (1, {b"second answer"})
    assert run_job("second answer") == (0, {b"second answer"})


def test_a_build_that_wrote_no_disk_cache_leaves_an_empty_one_to_save(tmp_path):
    run_shell_step("start", tmp_path)
    run_shell_step("prune", tmp_path)
    assert list((tmp_path / ".cache/gpuwheel/actions").iterdir()) == []


@pytest.mark.parametrize("job", [JOBS["plan"], JOBS["build"], NIGHTLY])
def test_only_githubs_own_runners_get_user_namespaces_and_before_any_build(job):
    position, step = find_step(job, "sudo")
    assert position == 0
    assert step["run"].endswith(" kernel.apparmor_restrict_unprivileged_userns=0")
    assert step["if"] == "runner.environment == 'github-hosted'"


@pytest.mark.parametrize("name", JOBS)
def test_gpuwheel_can_be_installed_from_the_checkout_in_each_job(name):
    assert find_step(JOBS[name], "actions/checkout")[0] < find_step(JOBS[name], "pip install")[0]


def test_the_wheels_to_publish_are_kept_apart_from_the_checkout():
    folder = find_step(JOBS["publish"], "pytools publish wheels")[1]["working-directory"]
    assert folder == "${{ runner.temp }}"
    assert find_step(JOBS["publish"], "download-artifact")[1]["with"]["path"] == f"{folder}/wheels"


def test_no_action_runs_on_node_20():
    paths = [*ROOT.glob(".github/workflows/*"), ROOT / "docs/how-to/release.md"]
    texts = [path.read_text() for path in paths]
    used = re.findall(r"uses: actions/([\w-]+)[/\w]*@v(\d+)", "".join(texts))
    assert {name for name, _ in used} == set(NODE_24)
    assert [(name, major) for name, major in used if int(major) < NODE_24[name]] == []


def test_each_job_that_needs_debians_packages_is_given_a_mirror():
    mirror = "${{ vars.DEBIAN_MIRROR }}"
    assert WORKFLOWS["wheels"]["env"]["PYTOOLS_MIRRORS_DEBIAN"] == "${{ inputs.debian-mirror }}"
    assert NIGHTLY["env"]["PYTOOLS_MIRRORS_DEBIAN"] == mirror
    calls = [job["with"] for job in WORKFLOWS["examples"]["jobs"].values()]
    needing = [call for call in calls if re.search("rocm|pvc", json.dumps(call))]
    assert {call.get("debian-mirror") for call in needing} == {mirror}


def test_the_callers_in_the_docs_fit_the_workflow(tmp_path):
    folder = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    (tmp_path / ".git").mkdir()  # actionlint finds a called workflow only in a repository.
    page = (ROOT / "docs/how-to/release.md").read_text()
    blocks = re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S)
    assert any("id-token: write" in block for block in blocks)
    for block in blocks:
        caller = re.sub(r"uses: OWNER/gpuwheel/(\S+)@COMMIT", r"uses: ./\1", block)
        (folder / "caller.yml").write_text(caller)
        run(sdk("actionlint") / "bin/actionlint", folder / "caller.yml", cwd=tmp_path)
