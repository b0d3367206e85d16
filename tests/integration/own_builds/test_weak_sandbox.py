"""A project's own build, on a host with no user namespaces, against real caches."""

import sys
import zipfile

import pytest

from support.hosts import bubblewrap
from support.project import PYTOOLS
from support.sdks import run
from support.servers import Nginx, free_port
from support.small_wheels import add_wheel

# With no requirement to lock, and a wheel that says whether its build saw the host's files.
FILES = {
    "pyproject.toml": """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
    """,
    "backend.py": """
        import os, zipfile

        def build_wheel(folder, config_settings=None, metadata_directory=None):
            name = "spy-1.0-py3-none-any.whl"
            files = {
                "spy.py": "weak" if os.path.exists("/etc/os-release") else "full",
                "spy-1.0.dist-info/METADATA": "Metadata-Version: 2.1\\nName: spy\\nVersion: 1.0\\n",
                "spy-1.0.dist-info/WHEEL":
                    "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
                "spy-1.0.dist-info/RECORD": "",
            }
            with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
                for path, text in files.items():
                    wheel.writestr(path, text)
            return name
    """,
    "BUILD": """
        load("@gpuwheel//:defs.bzl", "source_wheel")
        source_wheel(name = "wheel", srcs = ["backend.py", "pyproject.toml"], pure = True)
    """,
}


def without_namespaces():
    return (*bubblewrap("--disable-userns"), *PYTOOLS)


def cached_modules(cache):
    """What the wheels among a cache's blobs hold: the spy's verdict, or "small"."""
    found = set()
    for blob in filter(zipfile.is_zipfile, cache.glob("cas/**/*")):
        with zipfile.ZipFile(blob) as wheel:
            if "spy.py" in wheel.namelist():
                found.add(wheel.read("spy.py").decode())
            if "small-1.0" in " ".join(wheel.namelist()):
                found.add("small")
    return found


def built_sandbox(project):
    with zipfile.ZipFile(project.build("//spy:wheel").wheel().path) as wheel:
        return wheel.read("spy.py").decode()


@pytest.fixture
def server(tmp_path):
    with Nginx(tmp_path / "server") as started:
        yield started


@pytest.fixture
def caches(server, tmp_path):
    return [tmp_path / "disk", server.folder]


@pytest.fixture
def project(projects, server, caches):
    made = projects.empty()
    made.write({".bazelrc": f"build --disk_cache={caches[0]}"})
    made.write(FILES, "spy")
    made.environment = {"PYTOOLS_REMOTE_CACHE": server.address, "PYTOOLS_PYTHON": "3.11"}
    yield made
    made.command, made.environment = PYTOOLS, {}
    made.run("bazel", "shutdown")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["7.7.1", "8.7.0"])
def test_only_a_full_sandbox_caches_a_projects_own_build(project, caches, release):
    project.write({".bazelversion": release})
    project.command = without_namespaces()
    assert release in project.run("bazel", "info", "release").stdout

    # A wheel from gpuwheel's own rules shows that both caches are written to.
    plain = project.run("bazel", "build", "//spy:wheel", add_wheel(project))
    assert [cached_modules(cache) for cache in caches] == [{"small"}, {"small"}]
    assert "so no cache keeps it" in plain.stderr
    project.run("bazel", "clean")
    assert built_sandbox(project) == "weak"
    assert [cached_modules(cache) for cache in caches] == [{"small"}, {"small"}]

    # The weak result is still in the output base, and the weak server is still running.
    project.command = PYTOOLS
    assert built_sandbox(project) == "full"
    assert [cached_modules(cache) for cache in caches] == [{"small", "full"}, {"small", "full"}]


@pytest.mark.slow
def test_a_build_that_would_be_cached_refuses_a_weak_sandbox(project, caches):
    project.command = without_namespaces()
    refused = project.run("build", "//spy:wheel", "--", "--define=gpuwheel_sandbox=full", expect=1)
    assert "cannot start its sandbox: bwrap:" in refused.stderr
    assert "--define=gpuwheel_sandbox=any" in refused.stderr
    assert [cached_modules(cache) for cache in caches] == [set(), set()]


@pytest.mark.slow
def test_a_remote_executors_workers_are_not_taken_to_have_a_full_sandbox(project):
    def uncached(*flags, **variables):
        query = ["aquery", "--output=jsonproto", *flags, "deps(//spy:wheel)"]
        actions = project.run("bazel", *query, env={"PYTOOLS_REMOTE_CACHE": ""} | variables).json
        return {
            action["mnemonic"]
            for action in actions["actions"]
            if {"key": "no-cache"} in action.get("executionInfo", [])
        }

    # A query runs no action, so nothing needs to listen there.
    executor = {"PYTOOLS_REMOTE_EXECUTOR": f"grpc://127.0.0.1:{free_port()}"}
    usual = uncached()
    own = {"SourceRead", "SourceCompile", "SourceCompileOrReuse", "SourceAssemble", "WheelFinish"}
    assert uncached(**executor) - usual == own
    assert uncached("--define=gpuwheel_sandbox=full", **executor) == usual


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], True), (["--disable-userns"], False), (["--tmpfs", "/proc/sys"], False)],
    ids=["usual", "no user namespaces", "a container that hides part of /proc"],
)
def test_the_probe_agrees_with_bubblewrap(options, expected):
    host = bubblewrap(*options)
    code = "from gpuwheel.bazel.host import has_user_namespaces; print(has_user_namespaces())"
    assert run(*host, sys.executable, "-c", code).strip() == str(expected)
    sandbox = [*bubblewrap("--unshare-all", "--proc", "/proc"), "true"]
    verdict = run(*host, "sh", "-c", '"$@" 2>&- && echo True || echo False', "sh", *sandbox)
    assert verdict.strip() == str(expected)
