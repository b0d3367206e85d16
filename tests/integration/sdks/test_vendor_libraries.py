"""cuBLAS and its like, relocatable device code, and the memory of nvcc's threads."""

import re
import shutil
import time

import psutil
import pytest

from gpuwheel.catalog.catalog import Catalog
from support import amd_mirror
from support.sdks import binutil, run, sdk
from support.small_wheels import (
    EXTENSION,
    KERNEL,
    PRINT_ANSWER,
    add_user,
    add_wheel,
    package_of,
    vendor_libraries,
)

pytestmark = pytest.mark.slow

LIBRARIES = ["cublas", "curand", "cusparse", "nvrtc", "cuda_driver"]
ARCHS = "--arch=8.0,gfx90a"

# Only the calls in answer() work with no GPU.
USES_ALL = """
    #include <cublas_v2.h>
    #include <cuda.h>
    #include <curand.h>
    #include <cusparse.h>
    #include <nvrtc.h>
    #include <cstdio>
    #ifdef __NVCC__
    #include <cublasLt.h>
    size_t lt_version() { return cublasLtGetVersion(); }
    #endif
    int use(cublasHandle_t* blas, cusparseHandle_t* sparse, curandGenerator_t* random, int* n) {
      return int(cublasCreate(blas)) + int(cusparseCreate(sparse)) + int(nvrtcVersion(n, n)) +
             int(curandCreateGenerator(random, CURAND_RNG_PSEUDO_DEFAULT)) + int(DRIVER);
    }
    __global__ void kernel() {}
    extern "C" const char* answer() {
      static char text[64];
    #ifdef __NVCC__
      curandGenerator_t generator;
      float x = -1;
      curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT);
      curandGenerateUniform(generator, &x, 1);
      int blas = 0, sparse = 0;
      cublasGetProperty(MAJOR_VERSION, &blas);
      cusparseGetProperty(MAJOR_VERSION, &sparse);
      snprintf(text, sizeof text, "%d %d %d", blas, sparse, 0 < x && x <= 1);
    #endif
      return text;
    }
"""

COMPILES_A_KERNEL = """
    #include <nvrtc.h>
    #include <vector>
    __global__ void kernel() {}
    extern "C" const char* answer() {
      nvrtcProgram program;
      const char* source = "extern \\"C\\" __global__ void made_at_run_time() {}";
      nvrtcCreateProgram(&program, source, "kernel.cu", 0, nullptr, nullptr);
      if (nvrtcCompileProgram(program, 0, nullptr) != NVRTC_SUCCESS) return "failed";
      size_t size;
      nvrtcGetPTXSize(program, &size);
      static std::vector<char> ptx(size);
      nvrtcGetPTX(program, ptx.data());
      return ptx.data();
    }
"""

# Python.h makes the compile prune the object, which happens only if it has something to prune.
CALLER = """
    #include <Python.h>
    __attribute__((used)) static PyObject* dead() { return PyLong_FromLong(1); }
    extern __device__ float NAME(twice)(float);
    __global__ void NAME(child)(float* x) { x[0] = NAME(twice)(x[0]); }
    #ifdef __NVCC__
    __global__ void NAME(parent)(float* x) { NAME(child)<<<1, 1>>>(x); }
    #endif
"""
CALLEE = "__device__ float NAME(twice)(float x) { return 2 * x; }"


@pytest.fixture(scope="module")
def project(projects):
    return projects.empty()


def add_all(project):
    return add_user(project, USES_ALL.replace("DRIVER", "cuInit(0)"), LIBRARIES)


def add_relocatable(project, first, second):
    """Two libraries in one extension, each with its own device link."""
    libraries = "".join(
        f'gpu_library(name = "{name}", cuda_srcs = ["caller.cu", "callee.cu"], '
        f"cuda_copts = {[*flags, define]}, hip_copts = {['-fgpu-rdc', define]})\n"
        for name, flags in {"one": first, "two": second}.items()
        for define in [f"-DNAME(x)={name}_##x"]
    )
    extension = EXTENSION.replace('":lib"', '":one", ":two"').replace('.c"', '.c", "answer.c"')
    files = {"caller.cu": CALLER, "callee.cu": CALLEE}
    return add_wheel(project, libraries, extension, files=files)


def runpaths(wheel):
    return re.search(r"RUNPATH.*\[(.*)\]", wheel.readelf("--dynamic"))[1].split(":")


def requirements(wheel):
    return {re.match(r"[\w-]+", text)[0] for text in wheel.metadata.get_all("Requires-Dist", [])}


# First, while the project has fetched nothing.
def test_only_a_library_in_use_is_fetched_and_never_by_a_query(project):
    target = add_user(project, KERNEL, ["curand"])
    external = project.run("bazel", "info", "output_base").stdout.strip() + "/external"

    def fetched():
        return set(
            re.findall(r"\+gpuwheel\.([a-z_]+-cuda\d+\.\d+)$", run("ls", external), re.MULTILINE)
        )

    project.run("bazel", "query", "deps(@gpuwheel//:cublas)")
    assert not fetched()
    project.run("fetch", target, "--config=cu124", "--python=3.11")
    assert fetched() == {"curand-cuda12.4"}


def test_a_wheel_links_each_library_and_bundles_none(project):
    built = project.build(add_all(project), "--config=cu124,rocm6.1", ARCHS)
    cuda, rocm = built.wheel(config="cu124"), built.wheel(config="rocm6.1")
    assert len(cuda.payload) == len(rocm.payload) == 1
    assert vendor_libraries(cuda) == {
        *(f"lib{name}.so.12" for name in ("cublas", "cublasLt", "cudart", "cusparse", "nvrtc")),
        "libcuda.so.1",
        "libcurand.so.10",
    }
    packages = ["cuda_runtime", "cublas", "cuda_nvrtc", "curand", "cusparse"]
    assert runpaths(cuda) == [f"$ORIGIN/nvidia/{name}/lib" for name in packages]
    assert requirements(cuda) == {f"nvidia-{name.replace('_', '-')}-cu12" for name in packages}
    assert "nvidia-cublas-cu12>=12.4" in cuda.metadata.get_all("Requires-Dist")

    assert vendor_libraries(rocm) == {
        "libhipblas.so.2",
        "libhiprand.so.1",
        "libhiprtc.so.6",
        "libhipsparse.so.1",
    }
    assert not requirements(rocm)


def test_nvrtc_compiles_a_kernel_from_the_installed_wheel(project, environment):
    wheel = project.build(add_user(project, COMPILES_A_KERNEL, ["nvrtc"]), "--config=cu124", ARCHS)
    # A third the size of the newest.
    environment.install_wheel(wheel.wheel(), "nvidia-cuda-nvrtc-cu12==12.4.127")
    assert ".entry made_at_run_time" in environment.evaluate(PRINT_ANSWER)


def test_they_are_empty_with_no_accelerator(project):
    deps = [f"@gpuwheel//:{name}" for name in LIBRARIES]
    library = f'gpu_library(name = "lib", srcs = ["answer.c"], deps = {deps})\n'
    wheel = project.build(add_wheel(project, library), "--config=cpu").wheel()
    assert not requirements(wheel)
    assert "RUNPATH" not in wheel.readelf("--dynamic")


def test_a_library_is_linked_before_those_that_it_needs(project, environment):
    libraries = """
        cc_library(name = "lib", srcs = ["answer.c"], deps = [":below"])
        cc_library(name = "below", srcs = ["below.c"])
    """
    files = {
        "answer.c": "const char* below(void); const char* answer(void) { return below(); }",
        "below.c": 'const char* below(void) { return "42"; }',
    }
    wheel = project.build(add_wheel(project, libraries, files=files), "--config=cpu").wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


def test_relocatable_code_is_linked_within_each_library(project, environment):
    target = add_relocatable(project, ["-rdc", "true"], ["-dc"])
    built = project.build(target, "--config=cu124,rocm6.1", "--arch=8.0+PTX,gfx90a")
    cuda, rocm = built.wheel(config="cu124"), built.wheel(config="rocm6.1")
    assert cuda.entry["archs"] == ["sm_80", "compute_80"]
    with cuda.extension() as path:
        linked = run(sdk("cu124") / "bin/cuobjdump", "--dump-resource-usage", path)
        ptx = run(sdk("cu124") / "bin/cuobjdump", "--all-fatbin", "--dump-ptx", path)
    for name in ("one", "two"):
        assert f"{name}_parent" in linked
        assert f"{name}_twice" in ptx

    assert rocm.vendor_archs() == {"gfx90a"}
    with rocm.extension() as path:
        symbols = run(binutil("nm"), "--dynamic", path)
        assert all(f"{name}_childPf.kd".encode() in path.read_bytes() for name in ("one", "two"))
    assert len(re.findall(r" R __hip_fatbin_", symbols)) == 2
    for wheel in (cuda, rocm):
        assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


def test_nvcc_keeps_its_temporary_files_in_its_own_sandbox(project):
    """In a shared /tmp, two of them with one process id would remove each other's."""
    flags = '["-Xcompiler", "-DWHERE=$TMPDIR"]'
    library = f'gpu_library(name = "lib", cuda_srcs = ["kernel.cu"], cuda_copts = {flags})\n'
    source = (
        KERNEL
        + """
        #define QUOTED(text) #text
        #define TEXT(macro) QUOTED(macro)
        extern "C" const char* answer() { return TEXT(WHERE); }
    """
    )
    target = add_wheel(project, library, files={"kernel.cu": source})
    with project.build(target, "--config=cu124", "--arch=8.0").wheel().extension() as path:
        assert b"/proc/self/cwd\0" in path.read_bytes()


@pytest.mark.parametrize(
    "config", ["cu118", "cu121", "cu128", "cu130", "rocm5.7", "rocm6.4", "rocm7.2"]
)
def test_relocatable_code_has_the_same_bytes_in_another_folder(projects, environment, config):
    first, second = projects.empty(), projects.empty()
    target = add_relocatable(first, ["--relocatable-device-code=true", "-t2"], ["--device-c"])
    run("cp", "-r", first.folder / package_of(target), second.folder)
    options = [target, f"--config={config}", "--arch=8.0,9.0+PTX,gfx90a,gfx1100", "--no-cache"]
    wheel = first.build(*options).wheel()
    assert second.build(*options).wheel().bytes == wheel.bytes
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"
    for each in (first, second):
        each.run("bazel", "shutdown")


def test_relocatable_code_builds_for_debugging(project):
    target = add_relocatable(project, ["-dc"], ["-dc"])
    built = project.build(target, "--config=cu124,rocm6.1", ARCHS, "--debug")
    assert [wheel.vendor_archs() for wheel in built.wheels] == [{"sm_80"}, {"gfx90a"}]


def test_a_later_flag_turns_relocatable_code_off(project):
    target = add_relocatable(project, ["-rdc=true"], ["-rdc=true", "-rdc=false"])
    refused = project.build(target, "--config=cu124", ARCHS, expect=1).stderr
    assert re.search("requires separate compilation|Unresolved extern", refused)


@pytest.mark.parametrize(("config", "majors"), [("cu121", "12 12"), ("cu130", "13 12")])
def test_the_libraries_load_from_pypis_packages(project, environment, config, majors):
    # Without the driver, which this host may lack.
    target = add_user(project, USES_ALL.replace("DRIVER", "0"), LIBRARIES[:-1])
    wheel = project.build(target, f"--config={config}", ARCHS).wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == f"{majors} 1"


def test_the_stand_in_for_hiprtc_leads_to_the_real_one(project, environment):
    source = """
        #include <nvrtc.h>
        __global__ void kernel() {}
        extern "C" const char* answer() { return nvrtcGetErrorString(NVRTC_ERROR_COMPILATION); }
    """
    wheel = project.build(add_user(project, source, ["nvrtc"]), "--config=rocm6.1", ARCHS).wheel()
    assert vendor_libraries(wheel) == {"libhiprtc.so.6"}
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "HIPRTC_ERROR_COMPILATION"


def test_rocm_5_has_its_own_sonames(project):
    wheel = project.build(add_all(project), "--config=rocm5.7", ARCHS).wheel()
    assert vendor_libraries(wheel) == {
        "libhipblas.so.1",
        "libhiprand.so.1",
        "libhiprtc.so.5",
        "libhipsparse.so.0",
    }


def test_device_functions_need_only_the_headers(project, environment):
    source = """
        #include <curand_kernel.h>
        __global__ void kernel(curandState* state, float* x) { *x = curand_uniform(state); }
        extern "C" const char* answer() { return "42"; }
    """
    built = project.build(add_user(project, source, ["curand"]), "--config=cu128,rocm6.1", ARCHS)
    assert vendor_libraries(built.wheel(config="cu128")) == {"libcudart.so.12"}
    rocm = built.wheel(config="rocm6.1")
    assert not vendor_libraries(rocm)
    assert environment.install_wheel(rocm).evaluate(PRINT_ANSWER) == "42"


def test_a_declared_releases_library_is_locked_on_request(projects):
    project = projects.empty()
    settings = '[tool.pytools.configs.cu122]\nlike = "cu124"\nversion = "12.2"\n'
    project.write({"pyproject.toml": settings})
    project.run("lock")
    assert "nvrtc-cuda12.2" not in Catalog.load(project.folder).lock
    project.build(add_user(project, KERNEL + 'extern "C" void answer() {}', []), "--config=cu122")

    options = [add_user(project, COMPILES_A_KERNEL, ["nvrtc"]), "--config=cu122", ARCHS]
    refused = project.build(*options, expect=1).stderr
    project.run(*re.search(r"not locked for cu122. Run `pytools (.*?)`", refused)[1].split())
    required = project.build(*options).wheel().metadata.get_all("Requires-Dist")
    assert "nvidia-cuda-nvrtc-cu12>=12.2" in required


def test_an_sdk_in_amds_layout_gives_its_own_headers(projects, tmp_path):
    amd_mirror.write_packages(tmp_path / "packages")
    folder = tmp_path / "rocm"
    for tree in (tmp_path / "packages").iterdir():
        shutil.copytree(tree / amd_mirror.PREFIX, folder, symlinks=True, dirs_exist_ok=True)
    project = projects.empty()
    settings = f'[tool.pytools.configs.site]\nlike = "rocm5.7"\nfolder = "{folder}"\n'
    project.write({"pyproject.toml": settings})
    wheel = project.build(add_all(project), "--config=site", ARCHS).wheel()
    assert "libhipblas.so.1" in vendor_libraries(wheel)
    wheel = project.build(add_relocatable(project, [], []), "--config=site", ARCHS).wheel()
    assert wheel.entry["archs"] == ["gfx90a"]

    shutil.rmtree(folder / "include/hipblas")
    target = add_user(project, KERNEL, ["cublas"])
    refused = project.build(target, "--config=site", ARCHS, expect=1).stderr
    assert "has no include/hipblas/hipblas.h" in refused
    refused = project.build(add_user(project, KERNEL, ["cublaslt"]), "--config=site", expect=1)
    assert "knows no @gpuwheel//:cublaslt for rocm 5.7" in refused.stderr
    shutil.rmtree(tmp_path)


def running_nvccs(package):
    commands = [p.info["cmdline"] or [""] for p in psutil.process_iter(["cmdline"])]
    sources = (words for words in commands if words[0].endswith("/nvcc"))
    return len({word for words in sources for word in words if re.match(rf"{package}/.*cu$", word)})


@pytest.mark.parametrize(
    ("copts", "archs", "memory", "at_once"),
    [
        ([], "8.0,9.0", {}, 2),
        (["--threads", "2"], "8.0,9.0", {}, 1),
        (["-t=0"], "8.0,9.0", {}, 1),
        (["--threads=4"], "9.0+PTX", {}, 2),
        (["-t", "2"], "8.0,9.0", {"a.cu": "1GB", "b.cu": "1GB"}, 2),
    ],
)
def test_threads_count_in_the_memory_estimate(project, copts, archs, memory, at_once):
    attributes = f'cuda_srcs = ["a.cu", "b.cu"], cuda_copts = {copts}, memory = {memory}'
    library = f'gpu_library(name = "lib", srcs = ["answer.c"], {attributes})\n'
    source = "#include <cuda/std/complex>\n__global__ void {}() {{}}"
    target = add_wheel(project, library, files={f"{n}.cu": source.format(n) for n in "ab"})
    limits = ["--local_resources=cpu=8", "--local_resources=memory=3500"]
    most = 0
    with project.start(target, "--config=cu124", f"--arch={archs}", "--jobs=8", "--", *limits) as p:
        while p.poll() is None:
            most = max(most, running_nvccs(package_of(target)))
            time.sleep(0.1)
        project.finish(p)
    assert most == at_once
