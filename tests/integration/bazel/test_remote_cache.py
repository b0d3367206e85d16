"""Caches, against real servers. Bazel can exit 0 with a broken one, so these count the hits."""

import json
import os
import re
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from gpuwheel.common.paths import cache_dir
from support.processes import wait_until
from support.servers import SECRETS, TOKEN, USER_AND_PASSWORD, BuildGrid, Nginx, free_port
from support.small_wheels import add_wheel, package_of

pytestmark = pytest.mark.slow

FILES = {f"part{n}.c": f"int part{n};" for n in range(10)}
LIBRARY = f'gpu_library(name = "lib", srcs = {json.dumps(["answer.c", *FILES])})\n'
COMPILES = len(FILES) + 2
# And the reuse of each of the library's objects, the archive, the link, py_wheel and the finish.
ACTIONS = COMPILES + (COMPILES - 1) + 4


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    add_wheel(made, LIBRARY, files=FILES)
    return made


@pytest.fixture(scope="module")
def expected(project):
    return project.build().wheel().bytes


@pytest.fixture(params=["http", "grpc"])
def server(request, tmp_path):
    folder = tmp_path / "server"
    is_http = request.param == "http"
    with Nginx(folder) if is_http else BuildGrid(folder, request.getfixturevalue("bgd")) as made:
        yield made


@pytest.fixture
def afresh(project, tmp_path):
    """Forgets all that was built, and returns arguments that end with an empty disk cache."""

    def arguments(*options):
        project.run("bazel", "clean")
        return [*options, "--", f"--disk_cache={tempfile.mkdtemp(dir=tmp_path)}"]

    return arguments


def facts(built):
    """Compiles, cache hits, and warnings of ours or of Bazel's."""
    assert "ERROR" not in built.stderr
    assert "\tat " not in built.stderr
    warnings = re.findall(
        r"(?i)warning: (?!Credentials are transmitted in plaintext).*", built.stderr
    )
    assert len(warnings) < 2, warnings
    return built.json["compiles"], built.json["cache_hits"], len(warnings)


def test_a_cache_is_filled_unless_read_only_and_then_serves(project, afresh, server, expected):
    remote = f"--remote-cache={server.address}"
    assert facts(project.build(*afresh(remote, "--remote-read-only"))) == (COMPILES, 0, 0)
    assert not server.blobs()
    assert facts(project.build(*afresh(remote))) == (COMPILES, 0, 0)
    served = project.build(*afresh(remote, "--remote-read-only"))
    assert facts(served) == (0, ACTIONS, 0)
    assert served.wheel().bytes == expected


def test_a_damaged_cache_gives_the_same_wheel(project, afresh, server, expected):
    remote = f"--remote-cache={server.address}"
    project.build(*afresh(remote))
    outputs = [p for p in server.blobs() if p.read_bytes().startswith((b"\x7fELF", b"PK"))]
    assert len(outputs) > COMPILES

    for path in outputs:
        path.write_bytes(path.read_bytes()[::-1])
    arguments = afresh(remote, "--remote-read-only")
    wrong = project.build(*arguments)
    assert (facts(wrong)[::2], wrong.wheel().bytes) == ((COMPILES, 1), expected)
    # The wrong bytes have not entered the disk cache.
    project.run("bazel", "clean")
    local = project.build(*arguments[2:])
    assert (facts(local), local.wheel().bytes) == ((0, ACTIONS, 0), expected)

    for path in outputs:
        path.unlink()
    lost = project.build(*afresh(remote))
    assert (facts(lost)[::2], lost.wheel().bytes) == ((COMPILES, 0), expected)


def test_a_cache_that_dies_mid_build_costs_one_warning(project, afresh, server, expected):
    with project.start(*afresh(f"--remote-cache={server.address}", "--jobs=1")) as process:
        wait_until(server.blobs)
        server.kill()
        built = project.finish(process)
    assert (facts(built), built.wheel().bytes) == ((COMPILES, 0, 1), expected)


@pytest.mark.parametrize("option", ["cache=http", "cache=grpc", "executor=grpc"])
def test_a_server_that_is_down_costs_one_warning(project, afresh, expected, option):
    built = project.build(*afresh(f"--remote-{option}://127.0.0.1:{free_port()}"))
    assert (facts(built), built.wheel().bytes) == ((COMPILES, 0, 1), expected)


def test_a_host_that_drops_packets_is_given_up_quickly(project, afresh):
    # Linux drops what does not fit into a listener's queue.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        built = project.build(*afresh(f"--remote-cache=http://127.0.0.1:{full.getsockname()[1]}"))
    assert facts(built) == (COMPILES, 0, 1)
    assert "does not answer" in built.stderr


def test_credentials_are_used_and_never_shown(project, afresh, tmp_path):
    helper = tmp_path / "my helper"
    answer = json.dumps({"headers": {"x-api-key": [TOKEN]}})
    helper.write_text(f"#!/bin/sh\ncat >/dev/null\necho '{answer}'\n")
    helper.chmod(0o755)
    printed = ""

    def build(address, *options, **variables):
        nonlocal printed
        env = {"PYTOOLS_REMOTE_CACHE": address, **variables}
        built = project.build(*afresh(*options), "--announce_rc", env=env)
        printed += built.stdout + built.stderr
        return facts(built)

    with Nginx(tmp_path / "server") as server:
        address = f"{server.address}/guarded"
        assert build(address, PYTOOLS_REMOTE_TOKEN=f"wrong-{TOKEN}") == (COMPILES, 0, 1)
        assert "401" in printed
        assert build(address, PYTOOLS_REMOTE_TOKEN=TOKEN) == (COMPILES, 0, 0)
        assert build(address, PYTOOLS_REMOTE_HEADERS=f"X-Api-Key: {TOKEN}") == (0, ACTIONS, 0)
        assert build(address.replace("://", f"://{USER_AND_PASSWORD}@")) == (0, ACTIONS, 0)
        assert build(address, f"--credential-helper={helper}") == (0, ACTIONS, 0)
        broken = afresh(f"--remote-cache={address}", "--credential-helper=/bin/false")
        assert "from helper '/bin/false'" in project.build(*broken, expect=2).stderr

    base = Path(project.run("bazel", "info", "output_base").stdout.strip())
    # A hidden one is another test's, half written. Those with no suffix are folders of modules.
    settings = cache_dir().glob("settings/[!.]*.*")
    stored = [*base.glob("java.log*"), *base.glob("command*"), *settings]
    texts = [printed.encode(), *(path.read_bytes() for path in stored)]
    assert not [secret for secret in SECRETS for text in texts if secret.encode() in text]


def test_a_killed_job_resumes_from_the_cache_in_a_new_checkout(projects, tmp_path):
    first, second = projects.empty(), projects.empty()
    label = add_wheel(first, LIBRARY, files=FILES)
    package = first.folder / package_of(label)
    second.write({path.name: path.read_text() for path in package.iterdir()}, package.name)
    bazel_server = int(first.run("bazel", "info", "server_pid").stdout)
    with Nginx(tmp_path / "server") as server:
        arguments = [f"--remote-cache={server.address}", "--jobs=1", "--", "--disk_cache="]
        with first.start(*arguments) as process:
            # Each compile may be followed by the reuse of its object.
            wait_until(lambda: len(list(server.folder.glob("ac/*"))) >= 2 * 3)
            process.kill()
            os.kill(bazel_server, signal.SIGKILL)
        done = len(list(server.folder.glob("ac/*")))
        assert done < ACTIONS
        resumed = second.build(*arguments)
    assert facts(resumed)[1:] == (done, 0)
    assert facts(resumed)[0] <= COMPILES - 3


def test_the_disk_cache_is_on_by_default_and_trimmed(projects, tmp_path):
    project = projects.empty()
    (project.folder / ".bazelrc").unlink()
    defaults = project.build(add_wheel(project), "--verbose", "--", "--announce_rc").stderr
    assert f"--disk_cache={cache_dir() / 'actions'}" in defaults
    assert "--experimental_disk_cache_gc_max_size=10G" in defaults

    def size():
        try:
            return sum(path.stat().st_size for path in tmp_path.glob("*/*/*"))
        except FileNotFoundError:  # it is being trimmed
            return size()

    bound = [f"--disk_cache={tmp_path}", "--experimental_disk_cache_gc_max_size=5K"]
    project.build(add_wheel(project), "--", *bound)
    assert size() > 10_000
    wait_until(lambda: size() <= 5 * 1024, 60)
