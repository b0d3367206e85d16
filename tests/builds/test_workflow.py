"""The reusable workflow's scripts, run as a runner would. `tools/lint` checks the rest."""

import json
import os
import shlex
import sys

import pytest
import yaml

from support.project import PYTOOLS
from support.sdks import ROOT, run
from support.small_wheels import add_wheel

JOBS = yaml.safe_load((ROOT / ".github/workflows/wheels.yml").read_text())["jobs"]
WITH_KERNEL = 'gpu_library(name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"])\n'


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
