"""Builds on a worker that has no SDK, no compiler and no Python."""

import pytest

from support.cluster import cluster
from support.sdks import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def servers(tmp_path_factory, bgd):
    with cluster(tmp_path_factory.mktemp("cluster"), bgd) as made:
        yield made


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("softmax")


def test_the_worker_sees_nothing_of_ours(servers):
    _, worker = servers
    assert run(*worker.sandbox(), "/bin/sh", "-c", "echo /* /bin/*").split() == [
        *("/bin", "/buildbox", "/dev", "/lib", "/lib64", "/proc", "/tmp"),
        "/bin/sh",
    ]


@pytest.mark.parametrize("config", ["cu124", "rocm6.1", "xpu"])
def test_a_remote_build_gives_the_same_bytes(project, servers, config):
    grid, _ = servers
    cell = [f"--config={config}", "--arch=9.0,gfx942,pvc"]
    local = project.build(*cell).wheel()

    def remote():
        project.run("bazel", "clean")
        # With this strategy, nothing can run here.
        flags = ["--disk_cache=", "--spawn_strategy=remote"]
        built = project.build(*cell, f"--remote-executor={grid.address}", "--", *flags)
        assert "remote server failed" not in built.stderr
        assert (built.wheel().name, built.wheel().bytes) == (local.name, local.bytes)
        return built.json["compiles"], bool(built.json["cache_hits"])

    assert remote()[0] == 3
    assert remote() == (0, True)
