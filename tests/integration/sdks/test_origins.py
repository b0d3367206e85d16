"""Bazel's modules from Debian or from upstream, and hosts that have no Debian mirror."""

import os
import shlex
import sys

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.debian import find_mirror
from gpuwheel.fetch.network import Network
from support import origins
from support.docs import shell_blocks
from support.file_server import serving
from support.hosts import cache_with, without_apt
from support.project import PYTOOLS, Project
from support.sdks import BAZEL, ROOT, sdk
from support.small_wheels import add_wheel

pytestmark = pytest.mark.slow

CPU_SDKS = ["action-tools", "gcc", "python-headers-3.11"]
LOST = "bazel-rules-cc"


@pytest.fixture
def github(tmp_path):
    with serving(tmp_path / "github") as server:
        server.folder = tmp_path / "github"
        yield server


@pytest.fixture
def debian(tmp_path):
    """A mirror that has dropped one file."""
    origins.write_debian_mirror(tmp_path / "debian", without=[LOST])
    with serving(tmp_path / "debian") as server:
        server.folder = tmp_path / "debian"
        yield server


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    add_wheel(made)
    made.usual_bytes = made.build().wheel().bytes
    return made


@pytest.fixture
def without_modules(project, github, tmp_path):
    """The project, with a cache that lacks Bazel's modules, and a loopback GitHub."""
    origins.write_releases(github.folder, project.folder / "pytools.lock")
    made = Project(project.folder)
    made.environment = {
        "PYTOOLS_CACHE_DIR": str(cache_with(tmp_path / "cache", *CPU_SDKS, bazel=[BAZEL])),
        "PYTOOLS_MIRRORS_GITHUB": github.address,
    }
    yield made
    made.run("clean")


def test_a_host_with_no_apt_builds_the_same_wheel(project, without_modules, github):
    without_modules.command = (*without_apt(), *PYTOOLS)
    without_modules.environment["PYTOOLS_MIRRORS_DEBIAN"] = ""
    assert without_modules.build().wheel().bytes == project.usual_bytes
    assert sorted(github.paths) == sorted(f"/{p.file}" for p in origins.RELEASES.values())
    report = without_modules.run("doctor", expect=(0, 1)).stdout
    assert [line.split()[0] for line in report.splitlines() if " github " in line] == ["ok"]


def test_a_file_that_debian_has_dropped_comes_from_its_upstream_release(
    project, without_modules, github, debian
):
    built = without_modules.build(env={"PYTOOLS_MIRRORS_DEBIAN": debian.address})
    assert built.wheel().bytes == project.usual_bytes
    assert f"/{origins.DEBS[LOST].file}" in debian.paths
    assert github.paths == [f"/{origins.RELEASES['rules_cc'].file}"]


@pytest.fixture
def fetcher(debian, github, tmp_path):
    """Fetches an SDK into an empty cache, where GitHub has nothing."""
    made = Project(tmp_path)
    made.command = (sys.executable, "-m", "gpuwheel.fetch")
    made.environment = {
        "PYTOOLS_CACHE_DIR": str(tmp_path / "cache"),
        "GPUWHEEL_MIRROR_DEBIAN": debian.address,
        "GPUWHEEL_MIRROR_GITHUB": github.address,
    }
    return made


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_new_revision_serves_if_the_files_that_we_use_are_unchanged(fetcher, debian, tmp_path):
    origins.add_revision(debian.folder, LOST, f"usr/share/doc/{LOST}/copyright")
    fetched = fetcher.run("bazel-registry")
    assert f"has the locked files of {origins.DEBS[LOST].version}" in fetched.stderr
    folder = tmp_path / "cache/sdks" / sdk("bazel-registry").name
    assert contents(folder) == contents(sdk("bazel-registry"))
    folder.rename(tmp_path / "gone")
    fetcher.run("bazel-registry", env={"GPUWHEEL_OFFLINE": "1"})
    assert folder.is_dir()


def test_a_revision_with_other_files_is_refused_with_both_ways_out(fetcher, debian, tmp_path):
    origins.add_revision(debian.folder, LOST, "usr/share/bazel/rules/cc/cc/defs.bzl")
    error = fetcher.run("bazel-registry", expect=3).stderr
    assert "in which files that we use differ" in error
    assert "to a snapshot of Debian's archive" in error
    assert "`pytools lock --refresh=bazel-registry`" in error
    assert "`mirrors.github`" in error
    assert not list(tmp_path.glob("cache/sdks/bazel-registry-*"))


def test_the_readmes_first_example_needs_no_apt_and_no_cache(projects, github, tmp_path):
    _, *arguments = shlex.split(shell_blocks("README.md")[1].splitlines()[0], comments=True)
    clone = projects.checkout()
    clone.run(*arguments, "--out=on-debian")
    Project(clone.folder / "examples/softmax").run("bazel", "clean", "--expunge")
    origins.write_releases(github.folder, clone.folder / "third_party/gpuwheel.lock")
    elsewhere = Project(clone.folder)
    elsewhere.command = (*without_apt(), *clone.command)
    elsewhere.environment = {
        "PYTOOLS_CACHE_DIR": str(tmp_path / "cache"),
        "PYTOOLS_MIRRORS_DEBIAN": "",
        "PYTOOLS_MIRRORS_GITHUB": github.address,
    }
    try:
        elsewhere.run(*arguments)
    finally:
        elsewhere.run("clean")
        (clone.folder / "third_party/gpuwheel.lock").write_bytes(
            (ROOT / "third_party/gpuwheel.lock").read_bytes()
        )
    (wheel,) = clone.folder.glob("dist/*+cu124-*.whl")
    assert wheel.read_bytes() == (clone.folder / "on-debian" / wheel.name).read_bytes()
    assert len(github.paths) == len(origins.RELEASES)


def test_rocm_with_no_apt_asks_for_a_debian_mirror(projects, github, tmp_path):
    mirror = os.environ.get("PYTOOLS_MIRRORS_DEBIAN") or find_mirror(Network())
    cache = cache_with(tmp_path / "cache", *CPU_SDKS, bazel=[BAZEL])
    (cache / "downloads").mkdir()
    sdk("rocm6.1")
    for package in Catalog.load(ROOT).sdk("rocm6.1").packages:
        if package.ecosystem != "debian":
            name = f"downloads/{package.sha256}"
            (cache / name).symlink_to(cache_dir() / name)
    project = Project(projects.example("softmax").folder)
    origins.write_releases(github.folder, project.folder / "pytools.lock")
    project.command = (*without_apt(), *PYTOOLS)
    project.environment = {
        "PYTOOLS_CACHE_DIR": str(cache),
        "PYTOOLS_MIRRORS_DEBIAN": "",
        "PYTOOLS_MIRRORS_GITHUB": github.address,
    }
    build = ["--config=rocm6.1", "--arch=gfx942"]
    assert "`mirrors.debian`" in project.build(*build, expect=3).stderr
    built = project.build(*build, env={"PYTOOLS_MIRRORS_DEBIAN": mirror})
    assert built.wheel().vendor_archs() == {"gfx942"}
    project.run("bazel", "shutdown")
    (project.folder / "pytools.lock").unlink()
