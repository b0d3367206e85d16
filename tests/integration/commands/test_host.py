"""`pytools doctor` and `pytools clean`, and hosts that lack something."""

import os
import re

import psutil
import pytest

from support.hosts import bubblewrap, cache_with
from support.processes import running_compilers, wait_until
from support.project import PYTOOLS, Project
from support.sdks import sdk
from support.servers import free_port
from support.small_wheels import ENDLESS, ENDLESS_LIBRARY, add_wheel, package_of


@pytest.fixture
def bare(tmp_path):
    """A folder with no project, and an empty cache."""
    made = Project(tmp_path)
    made.environment = {"PYTOOLS_CACHE_DIR": str(tmp_path / "cache")}
    return made


def statuses(result):
    return {
        subject: status for status, subject in re.findall(r"^(\w+) +(\w+)", result.stdout, re.M)
    }


def test_doctor_downloads_from_each_mirror(bare):
    found = statuses(bare.run("doctor"))
    assert list(found) == ["host", "sandbox", "cache", "disk", "conda", "pypi", "debian"]
    assert {found[name] for name in ("sandbox", "cache", "conda", "pypi", "debian")} == {"ok"}


@pytest.mark.slow
def test_doctor_names_each_dead_mirror_and_hides_its_password(bare):
    dead = f"http://user:secret@127.0.0.1:{free_port()}"
    mirrors = "".join(f'{name} = "{dead}"\n' for name in ("conda", "pypi", "debian"))
    bare.write({"pyproject.toml": f"[tool.pytools.mirrors]\n{mirrors}"})
    result = bare.run("doctor", expect=1, env={"PYTOOLS_MIRRORS_GITHUB": dead})
    assert list(statuses(result).values())[-4:] == ["fault"] * 4
    assert "Set `mirrors.github`" in result.stdout
    assert "Set `mirrors.pypi` in [tool.pytools], or PYTOOLS_MIRRORS_PYPI" in result.stdout
    assert "secret" not in result.stdout + result.stderr


def test_doctor_finds_a_weak_sandbox_a_small_disk_and_bad_settings(bare, tmp_path):
    bare.write({"pyproject.toml": "[tool.pytools]\nconfg = 'cpu'"})
    small = ["--size", str(1 << 20), "--tmpfs", tmp_path / "cache"]
    bare.command = (*bubblewrap("--disable-userns", *small), *PYTOOLS)
    result = bare.run("doctor", expect=1)
    assert statuses(result).items() >= {"sandbox": "warning", "disk": "fault"}.items()
    assert "user.max_user_namespaces" in result.stdout
    assert re.search("fault +settings .* Did you mean 'config'", result.stdout)


@pytest.mark.parametrize(("command", "code"), [("doctor", 1), ("build", 2)])
def test_a_cache_that_cannot_be_written_is_named(bare, tmp_path, command, code):
    (tmp_path / "cache").mkdir()
    bare.command = (*bubblewrap("--ro-bind", tmp_path / "cache", tmp_path / "cache"), *PYTOOLS)
    result = bare.run(command, expect=code)
    assert "Set PYTOOLS_CACHE_DIR to a folder that you can write" in result.stdout + result.stderr


def test_another_processor_gets_one_line(bare):
    bare.command = ("setarch", "i686", *PYTOOLS)
    (line,) = bare.run("build", expect=2).stderr.splitlines()
    assert "only on x86-64 Linux, and this is i686 Linux" in line
    assert statuses(bare.run("doctor", expect=1)) == {"host": "fault"}


@pytest.mark.slow
def test_a_weak_sandbox_is_said_once_and_gives_the_same_bytes(projects):
    project = projects.empty()
    add_wheel(project)
    usual = project.build()
    project.command = (*bubblewrap("--disable-userns"), *PYTOOLS)
    weak = project.build("--no-cache", "--python=3.11,3.12", "--out=weak")
    project.command = PYTOOLS
    assert [r.stderr.count("user namespaces are not available") for r in (usual, weak)] == [0, 1]
    assert weak.wheel(python="3.11").bytes == usual.wheel().bytes


@pytest.mark.slow
def test_clean_frees_what_is_ours_and_touches_nothing_else(projects, tmp_path):
    project, neighbour = projects.empty(), projects.empty()
    sdks = ["action-tools", "gcc", "python-headers-3.11"]
    cache = cache_with(tmp_path / "cache", *sdks)
    project.environment = {"PYTOOLS_CACHE_DIR": str(cache)}
    project.build(add_wheel(project), "--", f"--disk_cache={cache}/actions")
    ours, theirs = (
        psutil.Process(int(each.run("bazel", "info", "server_pid").stdout))
        for each in (project, neighbour)
    )
    foreign = ["bazel/_bazel_me/lock", "downloads/film.mkv", "notes.txt", "projects/thesis/a.tex"]
    Project(cache).write(dict.fromkeys(foreign, "mine"))

    endless = add_wheel(project, ENDLESS_LIBRARY, files=ENDLESS)
    with project.start(endless) as build:
        wait_until(lambda: running_compilers(f"{package_of(endless)}/never_ends.cc"))
        assert "a command is using" in project.run("clean", expect=2).stderr
        build.terminate()
        build.communicate()

    report = project.run("clean", "--dry-run").stdout
    assert re.search(r"^ *[0-9.]+ [kM]B  actions/ +Bazel's disk cache$", report, re.M)
    assert re.search(rf"Would free [0-9.]+ MB in {cache}, and stop 1 Bazel server\.", report)
    assert ours.is_running()
    assert "stopped 1 Bazel server." in project.run("clean").stdout
    wait_until(lambda: not ours.is_running() or ours.status() == psutil.STATUS_ZOMBIE)
    assert theirs.status() != psutil.STATUS_ZOMBIE
    left = [os.path.relpath(f"{top}/{n}", cache) for top, _, names in os.walk(cache) for n in names]
    assert sorted(left) == [".gpuwheel.lock", *foreign]
    assert os.listdir(cache / "sdks") == []
    assert (sdk("gcc") / "bin").is_dir()
    assert len(os.listdir(project.folder / "dist")) == 1
    project.environment = {}
