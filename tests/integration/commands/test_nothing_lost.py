"""Kills, full disks and builds side by side, in a cache of their own."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.hosts import bubblewrap, cache_with
from support.processes import kill_all_that_name, running_compilers, wait_until
from support.project import PYTOOLS
from support.small_wheels import WHEEL, add_wheel, package_of

pytestmark = pytest.mark.slow

SDKS = ["action-tools", "gcc", "python-headers-3.11"]
SLOW_LIBRARY = """
    gpu_library(
        name = "lib", srcs = ["answer.c", "slow.cc"],
        copts = ["-fconstexpr-loop-limit=2000000000", "-fconstexpr-ops-limit=2000000000"],
    )
"""
SLOW = "constexpr long f() {{ long s = 0; for (long i = 0; i < {}; i++) s ^= i; return s; }}\n"
SLOW += "constexpr long x = f();"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return cache_with(tmp_path_factory.mktemp("cache"), *SDKS)


@pytest.fixture(scope="module")
def project(projects, cache):
    made = projects.empty()
    made.environment = {"PYTOOLS_CACHE_DIR": str(cache), "PYTOOLS_OFFLINE": "1"}
    return made


def add_slow_wheel(project, steps):
    target = add_wheel(project, SLOW_LIBRARY, files={"slow.cc": SLOW.format(steps)})
    return target, f"{package_of(target)}/slow.cc"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_command_takes_its_compilers_with_it(project, number):
    target, source = add_slow_wheel(project, 2_000_000_000)
    with project.start(target, "--out=killed") as process:
        wait_until(lambda: running_compilers(source))
        process.send_signal(number)
        wait_until(lambda: not running_compilers(source), seconds=20)
    assert not (project.folder / "killed").exists()


def test_after_a_power_cut_in_a_compile_the_next_run_gives_the_same_bytes(project, cache):
    target, source = add_slow_wheel(project, 2_000_000)
    with project.start(target) as process:
        wait_until(lambda: running_compilers(source))
        kill_all_that_name(cache, process)
    resumed = project.build(target).wheel().bytes
    assert resumed == project.build(target, "--no-cache").wheel().bytes


def test_two_commands_in_one_project_each_get_their_own_wheel(project):
    target, source = add_slow_wheel(project, 1_000_000)
    first = project.start(target, "--local-version=first", "--out=both")
    wait_until(lambda: running_compilers(source))
    second = project.start(target, "--local-version=second", "--out=both")
    results = [project.finish(process) for process in (first, second)]
    assert [r.wheel().metadata["Version"] for r in results] == ["1.0+first", "1.0+second"]
    assert "waiting for another command in this project" in results[1].stderr
    assert len(os.listdir(project.folder / "both")) == 2


@pytest.fixture(scope="module")
def big(project):
    """A wheel of 1 MB, with its bytes."""
    target = add_wheel(project, wheel=WHEEL.replace('":native"', '":native", "noise"'))
    (project.folder / package_of(target) / "noise").write_bytes(os.urandom(1 << 20))
    return target, project.build(target).wheel().bytes


def test_a_kill_in_the_copy_leaves_no_part_of_a_wheel(project, big):
    target, expected = big
    # The kernel ends the process as soon as a file of it passes half of the wheel's size.
    dying = (
        "import resource as r, signal as s; s.signal(s.SIGXFSZ, s.SIG_DFL); "
        "r.setrlimit(r.RLIMIT_CORE, (0, 0)); r.setrlimit(r.RLIMIT_FSIZE, (1 << 19, 1 << 19)); "
    )
    project.command = (*PYTOOLS[:-1], dying + PYTOOLS[-1])
    try:
        project.build(target, "--out=cut", expect=-signal.SIGXFSZ)
    finally:
        project.command = PYTOOLS
    assert os.listdir(project.folder / "cut") == []
    (project.folder / "cut/.small-1.0-py3-none-any.whl.123.partial").touch()
    wheel = project.build(target, "--out=cut").wheel()
    assert (os.listdir(project.folder / "cut"), wheel.bytes) == ([wheel.name], expected)


def test_a_full_output_folder_is_left_as_it_was(project, big, tmp_path):
    script = '"$@"; echo "exit $?"; ls -A "$0"'
    host = bubblewrap("--size", str(1 << 19), "--tmpfs", tmp_path)
    command = [*host, "sh", "-c", script, tmp_path, *PYTOOLS, "build", big[0], f"--out={tmp_path}"]
    variables = os.environ | project.environment | {"PYTOOLS_PYTHON": "3.11"}
    done = subprocess.run(
        command, cwd=project.folder, env=variables, capture_output=True, text=True
    )
    assert done.stdout == "exit 1\n"
    assert f"cannot write wheels to {tmp_path}: No space left on device" in done.stderr


@pytest.fixture
def small_disk(tmp_path):
    """A command that enters a host whose `tmp_path` holds 100 MB, and that folder from here."""
    script = 'mount -t tmpfs -o size=100M none "$0" && echo && exec cat'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{tmp_path}")


def test_a_full_cache_is_named_and_the_next_run_gives_the_same_bytes(
    projects, small_disk, tmp_path
):
    enter, disk = small_disk
    project = projects.empty()
    library = 'gpu_library(name = "lib", srcs = ["answer.c", "large.c"])\n'
    add_wheel(project, library, files={"large.c": "char large[8 << 20] = {1};"})
    expected = project.build().wheel().bytes
    cache_with(disk, *SDKS)
    project.command = (*enter, "env", f"--chdir={project.folder}", *PYTOOLS)
    project.environment = {"PYTOOLS_CACHE_DIR": str(tmp_path)}
    arguments = ["--out=full", "--", "--disk_cache="]
    try:
        project.run("fetch")
        for room in (4 << 20, 1 << 16, 0):
            with (disk / "filler").open("wb") as filler:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - room)
            errors = project.build(*arguments, expect=(1, 2, 3)).stderr
            assert f"The disk of {tmp_path} is full" in errors, errors
            assert not (project.folder / "full").exists()
        (disk / "filler").unlink()
        assert project.build(*arguments).wheel().bytes == expected
    finally:
        project.run("clean")
        project.command, project.environment = PYTOOLS, {}
