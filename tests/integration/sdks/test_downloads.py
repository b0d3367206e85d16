"""Fetching, from a mirror on loopback, into a cache that holds only Bazel."""

import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.paths import cache_dir
from support.hosts import bubblewrap, cache_with
from support.processes import kill_all_that_name, wait_until
from support.project import PYTOOLS
from support.sdks import BAZEL, ROOT, run, sdk
from support.small_wheels import KERNEL_LIBRARY, WHEEL, add_wheel

CPU_SDKS = ["action-tools", "gcc", "python-headers-3.11"]
CATALOG = Catalog.load(ROOT)
PACKAGES = {p.file_name: p for name in CPU_SDKS for p in CATALOG.sdk(name).packages}
FAULTY = "sysroot_linux-64"
(FAULTY_FOLDER,) = [f"downloads/{p.sha256}" for p in PACKAGES.values() if p.name == FAULTY]


class Mirror(BaseHTTPRequestHandler):
    """A conda channel and a package index, with only the packages of a cpu build."""

    def do_GET(self):
        name = self.path.rstrip("/").rpartition("/")[2]
        self.server.requests.append(name)
        fault = self.server.fault if name.startswith(FAULTY) else None
        if self.path.startswith("/simple/"):
            files = [p.file for p in PACKAGES.values() if p.name == name]
            body = "".join(f'<a href="/files/{file}">{file}</a>' for file in files).encode()
        elif name in PACKAGES and fault != "missing":
            body = (cache_dir() / "downloads" / PACKAGES[name].sha256 / name).read_bytes()
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        half = len(body) // 2
        self.wfile.write(body[:half])
        if fault == "slow":
            time.sleep(4)
        if fault == "stalls":
            wait_until(lambda: self.server.fault != fault)
        elif fault != "cut short":
            self.wfile.write(body[half:][::-1] if fault == "wrong bytes" else body[half:])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mirror():
    for name in CPU_SDKS:
        sdk(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.fault = [], None
        server.address = f"http://user:secret@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return cache_with(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def project(projects, mirror, cache):
    made = projects.empty()
    add_wheel(made)
    made.environment = {
        "PYTOOLS_CACHE_DIR": str(cache),
        "PYTOOLS_MIRRORS_CONDA": f"{mirror.address}/conda-forge",
        "PYTOOLS_MIRRORS_PYPI": f"{mirror.address}/simple",
        "PYTOOLS_PYTHON": "3.11",
    }
    return made


@pytest.fixture(autouse=True)
def without_gcc(cache, mirror):
    """Each test starts with gcc not unpacked, and the faulty package not downloaded."""
    mirror.fault = None
    for folder in [
        *cache.glob("sdks/gcc-*"),
        *(p.parent for p in cache.glob(f"downloads/*/{FAULTY}*")),
    ]:
        shutil.rmtree(folder)


def unpacked(cache):
    return sorted(path.name.rpartition("-")[0] for path in cache.glob("sdks/[!.]*"))


def test_a_dry_run_and_a_refused_request_download_nothing(project, mirror):
    mirror.requests.clear()
    project.build("--dry-run", "--config=cu124,rocm6.1,xpu")
    project.build("--config=cu130", "--arch=7.0", expect=2)
    assert mirror.requests == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("wrong bytes", "the lock says"),
        ("cut short", ""),
        ("missing", "pytools lock --refresh=gcc"),
    ],
)
def test_a_failed_download_exits_3_and_leaves_nothing_half_written(
    project, mirror, cache, fault, message
):
    mirror.fault = fault
    errors = project.build(expect=3).stderr
    summary = errors.rpartition("error: ")[2]
    assert f"cannot download {FAULTY} 2.28 (conda) for gcc" in errors
    assert message in summary
    assert "secret" not in errors
    assert "gcc" not in unpacked(cache)
    assert os.listdir(cache / FAULTY_FOLDER) in ([], ["lock"])


def test_offline_lists_what_is_missing(project, mirror):
    mirror.requests.clear()
    target = add_wheel(
        project, KERNEL_LIBRARY, wheel=WHEEL.replace("deps", 'tags = ["manual"], deps')
    )
    errors = project.build(target, "--offline", "--config=cu124,xpu", expect=3).stderr
    summary = errors[errors.rindex("\nerror: ") :]
    assert {"gcc", "cu124", "xpu"} <= set(re.findall(r"(\S+) needs packages", summary))
    assert FAULTY in summary
    assert summary.count("Run `pytools fetch`") == 1
    assert mirror.requests == []


@pytest.mark.slow
def test_fetch_shows_progress_and_a_cpu_build_then_needs_nothing_more(project, mirror, cache):
    mirror.fault = "slow"
    rows = project.on_a_terminal("fetch")
    assert [row for row in rows if row[-1].startswith("gcc: downloading")]
    assert [
        text for row in rows for text in row[:-1] if text.startswith("gcc: ") and " of " in text
    ]
    assert unpacked(cache) == sorted([BAZEL, "bazel-registry", *CPU_SDKS])
    mirror.requests.clear()
    assert project.build("--offline").wheel().entry["config"] == "cpu"
    assert mirror.requests == []


@pytest.mark.slow
def test_the_next_build_brings_back_an_sdk_that_was_deleted(project, cache):
    expected = project.build().wheel().bytes
    shutil.rmtree(next(cache.glob("sdks/gcc-*")))
    assert project.build().wheel().bytes == expected


@pytest.mark.slow
def test_after_a_kill_in_a_download_two_builds_at_once_share_the_next(
    projects, project, mirror, cache
):
    partial = cache / FAULTY_FOLDER / "partial"
    mirror.fault = "stalls"
    with project.start() as killed:
        wait_until(lambda: partial.exists() and partial.stat().st_size)
        kill_all_that_name(cache, killed)
    mirror.fault = None
    mirror.requests.clear()
    other = projects.empty()
    shutil.copytree(project.folder, other.folder, dirs_exist_ok=True)
    other.environment = project.environment
    running = [(each, each.start()) for each in (project, other)]
    first, second = (each.finish(process).wheel() for each, process in running)
    assert first.bytes == second.bytes
    first.check_record()
    assert len([name for name in mirror.requests if name.startswith(FAULTY)]) == 1
    assert not [*cache.glob("downloads/*/partial"), *cache.glob("sdks/.*.partial")]


@pytest.mark.slow
def test_a_copy_of_the_cache_builds_elsewhere_with_no_network(project, cache, tmp_path):
    project.run("fetch")
    expected = project.build("--no-cache").wheel().bytes
    project.run("bazel", "shutdown")
    # Plain `cp` keeps no dates.
    moved = tmp_path / "moved"
    run("cp", "-r", cache, moved)
    for link in list(filter(Path.is_symlink, moved.glob("sdks/*"))):
        link.unlink()
        run("cp", "-r", (cache / "sdks" / link.name).resolve(), link)
    hidden = [word for folder in (cache, cache_dir() / "downloads") for word in ("--tmpfs", folder)]
    project.command = (*bubblewrap("--unshare-net", *hidden), *PYTOOLS)
    elsewhere = {"PYTOOLS_CACHE_DIR": str(moved)}
    try:
        # The copy holds what earlier tests have built.
        resumed = project.build("--offline", env=elsewhere).wheel()
        afresh = project.build("--offline", "--no-cache", env=elsewhere)
    finally:
        project.command = PYTOOLS
        project.run("clean", env=elsewhere)
    assert afresh.json["compiles"] == 2
    assert resumed.bytes == afresh.wheel().bytes == expected
