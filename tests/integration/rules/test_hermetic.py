"""The same inputs give the same bytes, whatever the host has and wherever the folders are."""

import os
import re
from pathlib import Path

import pytest

from gpuwheel.common.paths import cache_dir
from support.hosts import bubblewrap
from support.project import PYTOOLS
from support.sdks import ROOT

CONFIGS = ["cpu", "cu124", "rocm6.1", "xpu"]
ARCHS = "9.0,gfx942,pvc"

HOST_TOOLS = (
    "as ar c++ cc clang clang++ cpp g++ gcc hipcc icpx ld nvcc objcopy perl python python3 strip"
)
HOST_FOLDERS = [
    "/usr/include",
    "/usr/lib/gcc",
    "/usr/libexec/gcc",
    "/usr/local/include",
    "/opt/intel",
]


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("softmax")


@pytest.fixture(scope="module")
def configs(is_slow_run):
    return CONFIGS if is_slow_run else ["cu124"]


def cells(configs):
    return f"--config={','.join(configs)}", f"--arch={ARCHS}", "--no-cache"


@pytest.fixture(scope="module")
def reference(project, configs):
    built = project.build(*cells(configs))
    assert (built.json["compiles"], built.json["cache_hits"]) == (3 * len(configs), 0)
    return built


def bare_host(decoys, moved_cache):
    """A bubblewrap command: an ordinary user, no network, no compiler, and the cache elsewhere."""
    command = [*bubblewrap("--unshare-net", "--uid", "1234", "--gid", "1234")]
    command += ["--bind", cache_dir(), moved_cache]
    folders = [
        *map(Path, HOST_FOLDERS),
        *Path("/usr/local").glob("cuda*"),
        *Path("/opt").glob("rocm*"),
    ]
    for folder in {folder.resolve() for folder in folders if folder.is_dir()}:
        command += ["--tmpfs", folder]
    names = [name for name in HOST_TOOLS.split() if not name.startswith("python")]
    for tool in {Path(f, n).resolve() for f in ("/usr/bin", "/usr/local/bin") for n in names}:
        if tool.is_file() and tool.is_relative_to("/usr/bin"):
            command += ["--ro-bind", decoys / "gcc", tool]
    return command


def test_a_bare_host_with_decoys_gives_the_same_bytes(projects, reference, configs, tmp_path):
    decoys, used = tmp_path / "decoys", tmp_path / "used"
    decoys.mkdir()
    (tmp_path / "全 caché").mkdir()
    for name in HOST_TOOLS.split():
        (decoys / name).write_text(f'#!/bin/sh\necho "$0" >> {used}\nexit 1\n')
        (decoys / name).chmod(0o755)
    (decoys / "stddef.h").write_text("#error the host leaked in\n")
    (decoys / "sitecustomize.py").write_text(
        "import re, sys\nassert not re.search('(action|compile)[.]py', str(sys.orig_argv))"
    )
    hostile = {
        "PATH": f"{decoys}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT / 'pytools'}:{decoys}",
        "PYTOOLS_CACHE_DIR": str(tmp_path / "全 caché"),
        "TZ": "Pacific/Chatham",
        "SOURCE_DATE_EPOCH": "1700000000",
        **dict.fromkeys(["CC", "CXX", "NVCC_CCBIN"], str(decoys / "gcc")),
        **dict.fromkeys(
            ["CUDA_HOME", "ROCM_PATH", "CONDA_PREFIX", "CPATH", "JAVA_HOME"], str(decoys)
        ),
        **dict.fromkeys(["CFLAGS", "CXXFLAGS", "LDFLAGS", "NVCC_APPEND_FLAGS"], "--no-such-flag"),
    }
    elsewhere = projects.example("softmax", "Åsa était là")
    elsewhere.command = (*bare_host(decoys, tmp_path / "全 caché"), *PYTOOLS)
    # This strategy fails where Bazel's sandbox is not available; the default would go without.
    built = elsewhere.build(
        *cells(configs), "--offline", "--", "--spawn_strategy=linux-sandbox", env=hostile
    )
    elsewhere.command = PYTOOLS

    assert not used.exists()
    assert (built.json["compiles"], built.json["cache_hits"]) == (3 * len(configs), 0)
    assert [(w.name, w.entry["sha256"]) for w in built.wheels] == [
        (w.name, w.entry["sha256"]) for w in reference.wheels
    ]


@pytest.mark.slow
@pytest.mark.parametrize("config", CONFIGS)
def test_plain_bazel_gives_the_same_bytes(project, reference, config):
    flags = [f"--config={config}", "--@gpuwheel//:python=3.11", f"--@gpuwheel//:arch={ARCHS}"]
    project.command = (ROOT / "tools/bazel",)
    project.run("build", *flags, "//:wheel")
    project.command = PYTOOLS
    (built,) = (project.folder / "bazel-bin/wheel").iterdir()
    expected = reference.wheel(config=config)
    assert (built.name, built.read_bytes()) == (expected.name, expected.bytes)


def test_no_wheel_names_a_folder_of_this_host(project, reference):
    paths = re.compile(
        f"{re.escape(str(cache_dir()))}|{re.escape(str(project.folder))}|/tmp/".encode()
    )
    for wheel in reference.wheels:
        assert not [name for name, data in wheel.members.items() if paths.search(data)]
