import compileall
import os
import shutil
import signal

import pytest

from gpuwheel.fetch.debian import find_mirror
from gpuwheel.fetch.network import Network
from support.environments import UV, Environment
from support.project import Projects
from support.sdks import ROOT, run
from support.tls import Authority


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure():
    os.environ["PYTHONPATH"] = str(ROOT / "pytools")
    # Under PYTHONDONTWRITEBYTECODE, each of hundreds of commands would compile the package again.
    compileall.compile_dir(ROOT / "pytools/gpuwheel", quiet=1)
    # A shell's background job ignores SIGINT, and so would the builds that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # `pytools test` then shares its downloads with the tests' own environments.
    os.environ["UV_CACHE_DIR"] = run(*UV, "cache", "dir").strip()
    # The developer's own settings must not reach the builds, but the cache and mirrors must.
    for name in list(os.environ):
        is_setting = name.startswith(("PYTOOLS_", "GITHUB_")) or name.endswith(
            ("_ARCH_LIST", "_ROCM_ARCH")
        )
        if is_setting and not name.startswith(("PYTOOLS_CACHE_DIR", "PYTOOLS_MIRRORS_")):
            del os.environ[name]
    # On Debian, no test needs GitHub. One that reaches for it by mistake must fail on loopback.
    if find_mirror(Network()):
        for name in ("PYTOOLS_MIRRORS_GITHUB", "GPUWHEEL_MIRROR_GITHUB"):
            os.environ.setdefault(name, "http://127.0.0.1:1")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    made = Projects(tmp_path_factory)
    yield made
    made.close()


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """One project and Bazel server, for all tests that only add a package and build its targets."""
    made = Projects(tmp_path_factory)
    shared = made.empty()
    with (shared.folder / ".bazelrc").open("a") as bazelrc:
        bazelrc.write("startup --max_idle_secs=3600\n")
    yield shared
    made.close()


@pytest.fixture(scope="session")
def is_slow_run(pytestconfig):
    """A fixture that builds a matrix for many tests makes it smaller without `--slow`."""
    return pytestconfig.getoption("--slow")


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("company"))


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment")


@pytest.fixture(scope="session")
def torch_environment(tmp_path_factory):
    """Python 3.11 with torch 2.5.0, which has the old string ABI. It is big, so tests share it."""
    made = Environment(tmp_path_factory.mktemp("torch") / "environment")
    yield made.install("torch==2.5.0", "numpy")
    shutil.rmtree(made.folder)


@pytest.fixture(scope="session")
def bgd(tmp_path_factory):
    """BuildGrid's command."""
    made = Environment(tmp_path_factory.mktemp("buildgrid") / "environment", "3.13")
    return made.install("--requirement", ROOT / "tests/buildgrid.txt").folder / "bin/bgd"
