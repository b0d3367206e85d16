"""Compiles run side by side only while their memory fits."""

import time

import pytest

from support.processes import running_compilers
from support.project import PYTOOLS
from support.sdks import sdk
from support.small_wheels import add_wheel, package_of

# About two seconds of the compiler's time.
SLOW = "constexpr long f() { long s = 0; for (long i = 0; i < 2000000; ++i) s ^= i; return s; }\n"
SLOW += "static_assert(f() >= 0);\n"
LIMITS = '"-fconstexpr-loop-limit=2000000000", "-fconstexpr-ops-limit=2000000000"'


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    made.run("bazel", "info")  # so that the server starts outside the sandbox
    return made


@pytest.mark.parametrize(
    ("gigabytes", "memory", "at_once"),
    [(4, "{}", 2), (4, '{"a.cc": "2GB", "b.cc": "1.5 gb"}', 1), (1.9, "{}", 1)],
    ids=["both fit", "raised figures", "a small cgroup"],
)
@pytest.mark.slow
def test_compiles_fit_into_the_cgroup(project, tmp_path, monkeypatch, gigabytes, memory, at_once):
    (tmp_path / "memory").mkdir()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / name).write_text(f"{int(gigabytes * 2**30)}\n")
    sandbox = ["--dev-bind", "/", "/", "--ro-bind", tmp_path, "/sys/fs/cgroup"]
    monkeypatch.setattr(project, "command", (sdk("bubblewrap") / "bin/bwrap", *sandbox, *PYTOOLS))
    sources = f'srcs = ["answer.c", "a.cc", "b.cc"], copts = [{LIMITS}], memory = {memory}'
    library = f'gpu_library(name = "lib", {sources})\n'
    target = add_wheel(project, library, files={"a.cc": SLOW, "b.cc": SLOW})
    most = 0
    with project.start(target, "--jobs=8", "--", "--local_resources=cpu=8") as process:
        while process.poll() is None:
            most = max(most, running_compilers(package_of(target) + "/"))
            time.sleep(0.1)
        project.finish(process)
    assert most == at_once
