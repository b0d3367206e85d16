"""PyTorch extensions."""

import re

import pytest

from support.marks import slow_except


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("torch_op")


@pytest.fixture(scope="module")
def configs(is_slow_run):
    return ["cpu", "cu124"] if is_slow_run else ["cu124"]


@pytest.fixture(scope="module")
def matrix(project, configs):
    cells = (f"--config={','.join(configs)},cu130", "--torch=2.5", "--python=3.8,3.10,3.11")
    return project.build(*cells, "--arch=9.0")


def test_each_source_is_compiled_once_for_each_config(matrix, configs):
    assert sorted(wheel.name.rpartition("-")[0] for wheel in matrix.wheels) == [
        f"torch_op-0.1.0+{config}.torch2.5-{python}-{python}"
        for config in configs
        for python in ("cp310", "cp311")
    ]
    assert matrix.json["compiles"] == sum({"cpu": 1, "cu124": 2}[config] for config in configs)


def test_cells_that_cannot_exist_are_skipped_with_their_reason(matrix, configs):
    reasons = {(cell["config"], cell["python"]): cell["reason"] for cell in matrix.json["skipped"]}
    assert len(reasons) == len(configs) + 3
    for config in configs:
        assert reasons[config, "3.8"] == "torch 2.5.0 has no wheel for Python 3.8"
    assert "built for CUDA 12.4" in reasons["cu130", "3.11"]
    assert "skipped //:wheel (cu130, Python 3.11, torch 2.5.0)" in matrix.stderr


@pytest.mark.parametrize("config", slow_except(["cpu", "cu124"], "cu124"))
def test_the_operator_matches_torch(matrix, config, torch_environment):
    wheel = matrix.wheel(config=config, python="3.11")
    assert wheel.payload == ["torch_op/__init__.py", "torch_op/_ops.so"]
    assert wheel.metadata.get_all("Requires-Dist") == ["torch==2.5.*"]
    assert torch_environment.install_wheel(wheel).check("torch_op", "cpu") == "2.5.0+cu124"


def test_the_cuda_kernel_is_registered_and_loads_before_torch(matrix, torch_environment):
    wheel = matrix.wheel(config="cu124", python="3.11")
    assert wheel.vendor_archs() == {"sm_90"}
    registered = torch_environment.install_wheel(wheel).evaluate("""
        import ctypes, sysconfig
        ctypes.CDLL(sysconfig.get_path("platlib") + "/torch_op/_ops.so")
        import torch
        print(torch._C._dispatch_has_kernel_for_dispatch_key("torch_op::gated_silu", "CUDA"))
    """)
    assert registered == "True"


@pytest.mark.slow
def test_a_cpu_wheel_needs_none_of_torchs_cuda_libraries(matrix):
    dynamic = matrix.wheel(config="cpu", python="3.11").readelf("--dynamic")
    assert re.findall(r"\[(lib(?:c10|torch|cud).*)\]", dynamic) == ["libc10.so", "libtorch_cpu.so"]


@pytest.mark.slow
def test_the_cuda_sources_build_for_rocm_and_stay_as_they_are(project):
    sources = {path: path.read_bytes() for path in (project.folder / "csrc").iterdir()}
    built = project.build("--config=rocm6.1", "--torch=2.5", "--python=3.10,3.11", "--arch=gfx942")
    assert "stands in for the one for rocm6.1. These wheels have not been loaded" in built.stderr
    assert built.json["compiles"] == 2
    wheel = built.wheel(python="3.11")
    assert wheel.name.startswith("torch_op-0.1.0+rocm6.1.torch2.5-")
    assert wheel.vendor_archs() == {"gfx942"}
    needed = re.findall(r"\[(lib(?:c10|torch|cud|amd).*)\]", wheel.readelf("--dynamic"))
    assert {"libamdhip64.so.6", "libc10_hip.so", "libtorch_hip.so"} <= set(needed)
    assert not [name for name in needed if "cud" in name]
    assert "_ZN3c103hip19getCurrentHIPStream" in wheel.readelf("--dyn-syms")
    assert sources == {path: path.read_bytes() for path in (project.folder / "csrc").iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize(("config", "torch"), [("rocm5.7", "2.1.0"), ("rocm6.1", "2.11.0")])
def test_other_releases_translate_nested_headers_and_host_sources(projects, config, torch):
    project = projects.example("torch_op", "with spaces")
    host = (project.folder / "csrc/gated_silu.cc").read_text()
    nested = "#include <ATen/cuda/CUDAContext.h>\ninline cudaError_t wait() { return cudaDeviceSynchronize(); }"  # noqa: E501
    files = {"outer.cuh": '#include "deep/inner.cuh"', "deep/inner.cuh": nested}
    files["unused.h"] = "template <class T> void operator<<<T>(T);"
    project.write(files | {"gated_silu.cc": '#include "outer.cuh"\n' + host}, "csrc")
    rules = (project.folder / "BUILD").read_text()
    headers = 'hdrs = glob(["csrc/**/*.cuh"]) + ["csrc/unused.h"], cuda_srcs'
    project.write({"BUILD": rules.replace("cuda_srcs", headers)})
    built = project.build(f"--config={config}", f"--torch={torch}", "--arch=gfx90a")
    assert built.wheel().vendor_archs() == {"gfx90a"}
    assert f", and not for {config}." in built.stderr


def test_plain_bazel_makes_the_same_matrix(project, matrix, configs):
    flags = [f"config={','.join(configs)},xpu", "torch=2.5.0", "python=3.8,3.10,3.11", "arch=9.0"]
    result = project.run("bazel", "build", *(f"--@gpuwheel//:{flag}" for flag in flags), "//:wheel")
    built = {
        path.name: path.read_bytes() for path in (project.folder / "bazel-bin/wheel").iterdir()
    }
    assert built == {wheel.name: wheel.bytes for wheel in matrix.wheels}
    assert "skipped cu124, Python 3.8: torch 2.5.0 has no wheel for Python 3.8" in result.stderr


def test_with_no_torch_named_the_newest_that_was_shipped_is_taken(project):
    cells = project.build("--dry-run", "--config=cu124,cu130,rocm6.1").json["wheels"]
    assert [(cell["config"], cell["torch"]) for cell in cells] == [
        ("cu124", "2.6.0"),
        ("cu130", "2.14.1"),
        ("rocm6.1", "2.5.0"),
    ]


@pytest.mark.slow
def test_the_rules_take_the_newest_torch_too(project):
    # 2.7.0 would be the last as a word.
    listing = project.run("bazel", "aquery", "//:ops", env={"PYTOOLS_PYTHON": "3.11"}).stdout
    assert set(re.findall(r"\+gpuwheel\.torch-([0-9.]+)/", listing)) == {"2.14.1"}


def test_wheels_that_would_share_a_name_are_refused_before_any_compile(project):
    flags = ["--torch=2.4.0,2.5.0", "--local-version={config}", "--out=refused"]
    assert "--local-version='{config}.torch{torch}'" in project.build(*flags, expect=2).stderr
    assert not (project.folder / "refused").exists()


@pytest.mark.slow
def test_tensors_and_strings_cross_a_pybind11_binding(project, torch_environment):
    project.write(
        {
            "BUILD": """
                load("@gpuwheel//:defs.bzl", "gpu_wheel", "py_extension")
                cc_library(name = "text", srcs = ["text.cc"])
                py_extension(
                    name = "native",
                    srcs = ["binding.cc"],
                    module = "binding",
                    deps = ["@gpuwheel//:pybind11", ":text", "@gpuwheel//:torch"],
                )
                gpu_wheel(
                    name = "wheel",
                    pyproject = "pyproject.toml",
                    deps = [":native"],
                    tags = ["manual"],
                )
            """,
            "pyproject.toml": '[project]\nname = "binding"\nversion = "1"',
            # It knows nothing of torch, yet needs its string ABI. reserve() is newer than
            # manylinux_2_28, so a part of libstdc++ is linked statically.
            "text.cc": """
                #include <sstream>
                std::string describe(std::string name, long size) {
                  name.reserve();
                  std::stringstream text;
                  std::string empty = text.str();
                  empty.append(name);
                  text << empty << size;
                  return text.str();
                }
            """,
            "binding.cc": """
                #include <torch/extension.h>
                std::string describe(std::string name, long size);
                PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
                  m.def("twice", [](torch::Tensor x) { return x * 2; });
                  m.def("describe", [](std::string name, torch::Tensor x) {
                    return describe(name, x.numel());
                  });
                  m.def("message", [] { return describe(c10::Error("").msg(), 0); });
                  m.def("name", [](const c10::TensorType& type) { return type.str(); });
                }
            """,
        },
        package="binding",
    )
    wheel = project.build("//binding:wheel", "--torch=2.5.0").wheel()
    printed = torch_environment.install_wheel(wheel).evaluate("""
        import torch, binding
        print(binding.twice(torch.ones(2)).tolist(), binding.describe("n=", torch.ones(3)))
        print(binding.describe("", torch.ones(1)), binding.message())
        print(binding.name(torch.TensorType.get()))  # a class that torch's own pybind11 registered
    """)
    assert printed.splitlines() == ["[2.0, 2.0] n=3", "1 0", "Tensor"]


def test_a_define_against_torchs_abi_is_refused(project):
    build_file = """
        load("@gpuwheel//:defs.bzl", "gpu_library")
        gpu_library(
            name = "lib",
            defines = ["_GLIBCXX_USE_CXX11_ABI=1"],
            deps = ["@gpuwheel//:torch"],
        )
    """
    project.write({"BUILD": build_file}, package="conflict")
    result = project.run(
        "bazel",
        "build",
        "--@gpuwheel//:torch=2.5.0",
        "//conflict:lib",
        expect=1,
        env={"PYTOOLS_PYTHON": "3.11"},
    )
    assert "gpuwheel takes the value from torch" in result.stderr
