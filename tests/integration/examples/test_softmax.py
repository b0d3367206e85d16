"""The softmax example, under every config."""

import ctypes.util
import hashlib
import re
import sys

import pytest
from packaging.utils import parse_wheel_filename

from gpuwheel.common.files import sha256_of
from support.environments import Environment
from support.marks import slow_except
from support.sdks import locked_hashes, run

CUDA = ["sm_80", "sm_90", "compute_90", "sm_90a"]
ROCM = ["gfx90a:xnack-", "gfx942", "gfx1100"]
CONFIGS = {
    "cpu": ("cpu", []),
    **dict.fromkeys(["cu121", "cu124", "cu128", "cu130"], ("cuda", CUDA)),
    **dict.fromkeys(["rocm5.7", "rocm6.1", "rocm7.2"], ("rocm", ROCM)),
    "xpu": ("sycl", ["spir64"]),
}
QUICK = ["cpu", "cu124", "rocm6.1", "rocm7.2", "xpu"]
EACH_CONFIG = slow_except(CONFIGS, *QUICK)
ARCH = "--arch=8.0;9.0+PTX;9.0a,gfx942,gfx1100,gfx90a:xnack-"

ASK_FOR_ACCELERATOR = """
    import gpu_softmax, numpy
    try:
        gpu_softmax.softmax(numpy.ones(3, numpy.float32), device="accelerator")
    except RuntimeError as error:
        print(error)
"""
NO_DEVICES = {
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "-1",
    "ONEAPI_DEVICE_SELECTOR": "!*:*",
}


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("softmax")


@pytest.fixture(scope="module")
def matrix(project, is_slow_run):
    configs = CONFIGS if is_slow_run else QUICK
    return project.build(f"--config={','.join(configs)}", ARCH, "--out=matrix")


@pytest.mark.parametrize("config", EACH_CONFIG)
def test_installs_and_matches_numpy_and_never_falls_back(matrix, config, environment):
    backend, _ = CONFIGS[config]
    environment.install_wheel(matrix.wheel(config=config))
    assert environment.check("softmax", "host") == backend
    cause = "this is the cpu build" if config == "cpu" else f"no usable {backend} device: ."
    assert re.search(cause, environment.evaluate(ASK_FOR_ACCELERATOR, **NO_DEVICES))


@pytest.mark.parametrize("config", EACH_CONFIG[1:])
def test_the_vendors_tool_lists_exactly_the_requested_architectures(matrix, config):
    wheel = matrix.wheel(config=config)
    assert wheel.entry["archs"] == CONFIGS[config][1]
    assert wheel.vendor_archs() == set(CONFIGS[config][1])


@pytest.mark.parametrize("config", EACH_CONFIG)
def test_name_metadata_and_record_agree(matrix, config):
    wheel = matrix.wheel(config=config)
    _, version, _, tags = parse_wheel_filename(wheel.name)
    assert str(version) == wheel.metadata["Version"] == f"0.1.0+{config}"
    assert set(re.findall(r"^Tag: (.*)", wheel.dist_info("WHEEL"), re.M)) == set(map(str, tags))
    assert wheel.entry["sha256"] == hashlib.sha256(wheel.bytes).hexdigest()
    assert wheel.payload == [
        "gpu_softmax/__init__.py",
        "gpu_softmax/_native.cpython-311-x86_64-linux-gnu.so",
    ]
    assert f"gpu_softmax-{version}.dist-info/RECORD" in wheel.members
    wheel.check_record()


@pytest.mark.parametrize("config", EACH_CONFIG)
def test_the_manylinux_tag_covers_the_symbols(matrix, config):
    wheel = matrix.wheel(config=config)
    claimed = int(re.search(r"manylinux_2_(\d+)_x86_64", wheel.name)[1])
    needs = wheel.readelf("--version-info")
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= claimed <= 28
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", needs))) <= 24
    assert claimed == 28 or config != "xpu"


def test_runtimes_are_required_and_found_by_a_relative_runpath(matrix):
    def runtime(config):
        wheel = matrix.wheel(config=config)
        runpath = re.findall(r"runpath: \[(.*)\]", wheel.readelf("--dynamic"))
        return wheel.metadata.get_all("Requires-Dist")[1:], runpath

    assert runtime("cpu") == runtime("rocm6.1") == ([], [])
    assert runtime("xpu") == (["intel-sycl-rt<2026,>=2025.3.2"], ["$ORIGIN/../../.."])
    assert runtime("cu124") == (
        ["nvidia-cuda-runtime-cu12>=12.4"],
        ["$ORIGIN/../nvidia/cuda_runtime/lib"],
    )


@pytest.mark.parametrize("config", EACH_CONFIG)
def test_the_sbom_names_the_compilers_and_the_sources(project, matrix, config):
    wheel = matrix.wheel(config=config)
    tools = set(wheel.sbom("build").values())
    for name in {"gcc", "python-headers-3.11", config} - {"cpu"}:
        assert set(locked_hashes(name).values()) <= tools
    assert bool([name for name in wheel.sbom("build") if "cuda" in name]) == ("cu" in config)
    own = {"cpu": "no_accelerator.cc", "xpu": "softmax_sycl.cc"}.get(config, "softmax.cu")
    names = [f"csrc/{name}" for name in ("bindings.cc", "softmax.h", "softmax_host.cc", own)]
    assert wheel.sbom("source") == {name: sha256_of(project.folder / name) for name in names}


def test_verify_passes_them_all_and_lists_their_architectures(project, matrix):
    verdicts = project.run("verify", "matrix", "--json").json["wheels"]
    found = {verdict["path"]: (set(verdict["archs"]), verdict["faults"]) for verdict in verdicts}
    assert found == {
        wheel.entry["path"]: (set(wheel.entry["archs"]), []) for wheel in matrix.wheels
    }


@pytest.mark.slow
def test_pytools_test_runs_sycl_kernels_and_passes_nothing_that_it_cannot_load(project, matrix):
    tested = project.test("--config=rocm6.1,xpu", ARCH, "--out=tested")
    has_rocm = ctypes.util.find_library("amdhip64")
    no_rocm = ("not-tested", "this host has no libamdhip64.so.6")
    assert tested.verdicts == [("passed", "") if has_rocm else no_rocm, ("passed", "")]
    assert " 2 passed in " in tested.stderr  # on the host, and on the SYCL device


def test_pip_installs_it_too(matrix, environment):
    wheel = matrix.wheel(config="cpu")
    environment.install("numpy")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment.python,
        "install",
        "--no-compile",
        wheel.path,
    )
    assert environment.check("softmax", "host") == "cpu"


@pytest.mark.slow
def test_the_sycl_kernel_runs_with_and_without_code_for_pvc(project, matrix, environment):
    ahead_of_time = project.build("--config=xpu", "--arch=pvc", "--out=pvc").wheel()
    assert ahead_of_time.vendor_archs() == set(ahead_of_time.entry["archs"]) == {"pvc", "spir64"}
    environment.offer_cpu_as_sycl_device()
    for wheel in (matrix.wheel(config="xpu"), ahead_of_time):
        assert environment.install_wheel(wheel).check("softmax", "accelerator") == "sycl"


def test_one_cell_alone_compiles_nothing_and_has_the_same_bytes(project, matrix):
    # The same architectures, in another order and spelling, and without AMD's.
    no_cache = ("--", "--disk_cache=")
    alone = project.build("--config=CUDA12.4", "--arch=sm_90a,90+ptx", "--arch=sm_80", *no_cache)
    assert alone.json["compiles"] == 0
    assert alone.wheel().bytes == matrix.wheel(config="cu124").bytes


@pytest.mark.slow
def test_a_moved_project_hits_the_cache(projects, matrix):
    moved = projects.example("softmax").build("--config=rocm6.1", ARCH)
    assert moved.json["compiles"] == 0
    assert moved.json["cache_hits"] >= 3
    assert moved.wheel().bytes == matrix.wheel(config="rocm6.1").bytes


@pytest.mark.slow
def test_kernels_are_compiled_once_for_all_pythons(project, tmp_path):
    pythons = ["3.7", "3.11", "3.14t"]
    built = project.build("--config=cu124", "--arch=8.6", "--python=cp37,3.11", "--python=3.14t")
    assert built.json["compiles"] == 2 + len(pythons)  # two kernel files, and each binding
    assert {wheel.name.split("-")[3] for wheel in built.wheels} == {"cp37m", "cp311", "cp314t"}
    for python in pythons:
        environment = Environment(tmp_path / python, python)
        environment.install_wheel(built.wheel(python=python))
        assert environment.check("softmax", "host") == "cuda"
    assert environment.evaluate("import sys, gpu_softmax; print(sys._is_gil_enabled())") == "False"


@pytest.mark.slow
def test_debug_keeps_symbols_and_does_not_optimise(project, matrix):
    configs = ["cpu", "cu124", "rocm6.1", "xpu"]
    built = project.build(f"--config={','.join(configs)}", "--arch=9.0,gfx942", "--debug")
    for config in configs:
        wheel = built.wheel(config=config)
        assert wheel.metadata["Version"] == f"0.1.0+{config}.debug"
        assert {".symtab", ".debug_info"} <= set(wheel.readelf("--sections").split())
        assert ".symtab" not in matrix.wheel(config=config).readelf("--sections")
        producers = re.findall(r"GNU C\+\+17 .*", wheel.readelf("--string-dump=.debug_str"))
        ours = [producer for producer in producers if "-O0" in producer]
        assert ours
        assert not any("-O2" in producer for producer in ours)
