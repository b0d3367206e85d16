"""A Bazel server does not outlive its use."""

import shutil

import psutil
import pytest

from support.processes import is_alive, wait_until
from support.project import Project
from support.sdks import ROOT


def start_server(folder, bazelrc=""):
    Project(folder).write({".bazelrc": bazelrc})
    shutil.copy(ROOT / "examples/softmax/MODULE.bazel", folder)
    server = psutil.Process(int(Project(folder).run("bazel", "info", "server_pid").stdout))
    (watchdog,) = [
        each
        for each in psutil.process_iter(["cmdline"])
        if {"gpuwheel.bazel.watchdog", str(folder)} <= set(each.info["cmdline"] or [])
    ]
    assert "PATH" not in watchdog.environ()
    return server, watchdog


def test_a_server_ends_when_its_project_is_gone_and_no_other_does(tmp_path):
    doomed = start_server(tmp_path / "doomed")
    kept = start_server(tmp_path / "kept", "startup --max_idle_secs=999")
    assert "--max_idle_secs=180" in doomed[0].cmdline()
    assert "--max_idle_secs=999" in kept[0].cmdline()
    shutil.rmtree(tmp_path / "doomed")
    wait_until(lambda: not any(map(is_alive, doomed)), seconds=60)
    assert all(map(is_alive, kept))
    Project(tmp_path / "kept").run("bazel", "clean", "--expunge")
    wait_until(lambda: not any(map(is_alive, kept)), seconds=60)


@pytest.mark.slow
def test_an_idle_server_ends_within_minutes(tmp_path):
    processes = start_server(tmp_path / "idle")
    wait_until(lambda: not any(map(is_alive, processes)), seconds=240)
