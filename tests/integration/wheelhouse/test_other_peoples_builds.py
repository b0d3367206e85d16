"""Small projects that do what published packages were found to do."""

import pytest

from support.sdists import c_project, write_sdist

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def house(projects):
    return projects.wheelhouse()


def test_a_provided_library_is_not_bundled_and_a_bundled_one_reads_the_hosts_etc(house):
    declarations = "int clGetPlatformIDs(), png_access_version_number();"
    files = c_project(
        "linking", "clGetPlatformIDs() + png_access_version_number()", "", declarations
    )
    files["setup.py"] = files["setup.py"].replace("['m.c']", "['m.c'], libraries=['OpenCL', 'png']")
    house.write(files, "linking")
    table = """
        [tool.pytools.packages.linking]
        conda = ["libpng", "ocl-icd"]
        provided-libraries = ["libpng*"]
    """
    house.write({"pyproject.toml": table})
    wheel = house.build("linking").wheel()
    (bundled,) = [name for name in wheel.payload if name.startswith("linking.libs/")]
    assert b"\0/etc/OpenCL/vendors\0" in wheel.members[bundled]
    assert "[libpng16.so.16]" in wheel.readelf("--dynamic", r"^linking\.cpython")


def test_a_rocm_build_may_take_force_cuda_to_mean_nvcc_and_may_use_openmp(house):
    head = """
        import os, subprocess
        compiler = "nvcc" if os.getenv("FORCE_CUDA") else "hipcc"
        subprocess.run([compiler, "-fPIC", "-fopenmp", "-c", "kernel.hip"], check=True)
    """
    kernel = """
        #include <hip/hip_runtime.h>
        #include <omp.h>
        __global__ void kernel() {}
        int threads() { return omp_get_max_threads(); }
    """
    files = c_project("either", head=head) | {"kernel.hip": kernel}
    options = "extra_objects=['kernel.o'], libraries=['amdhip64', 'omp']"
    options += ", library_dirs=[os.environ['ROCM_PATH'] + '/lib']"
    files["setup.py"] = files["setup.py"].replace("['m.c']", f"['m.c'], {options}")
    house.write(files, "either")
    house.write({"r.txt": "./either"})
    wheel = house.build("-r", "r.txt", "--config=rocm7.2", "--arch=gfx942").wheel()
    assert wheel.vendor_archs(r"^either\.cpython") == {"gfx942"}
    assert any(name.startswith("either.libs/libomp-") for name in wheel.payload)


def test_a_torch_extension_that_calls_cuda_and_does_not_link_it_earns_its_label(house):
    head = "from torch.utils.cpp_extension import CppExtension"
    files = c_project("unlinked", "cudaGetLastError()", head, "int cudaGetLastError(void);")
    files["setup.py"] = files["setup.py"].replace("[Extension(", "[CppExtension(")
    house.write(files, "unlinked")
    house.write({"r.txt": "./unlinked"})
    wheel = house.build("-r", "r.txt", "--config=cu124", "--torch=2.5.0").wheel()
    assert wheel.metadata["Version"] == "1.0+cu124"
    assert "libcudart" not in wheel.readelf("--dynamic")
    house.run("verify", wheel.path)


def test_an_sdist_that_lacks_a_submodule_is_named_though_it_asks_for_this_hosts_gpu(house):
    head = """
        import os, subprocess
        flags = f"--offload-arch=native -I{os.getcwd()}/third_party/tiles"
        subprocess.run(["sh", "-xc", f"hipcc {flags} -c kernel.hip -o kernel.o"], check=True)
    """
    files = c_project("partial", head=head) | {"kernel.hip": "#include <tiles/core.hpp>\n"}
    house.write({"r.txt": f"./{write_sdist(house.folder, 'partial', files).name}"})
    built = house.build("-r", "r.txt", "--config=rocm7.2", "--arch=gfx942", expect=1)
    assert built.json["failed"][0]["reason"].startswith("Its sdist lacks tiles/core.hpp")
    assert "source file" not in built.stderr


@pytest.mark.parametrize(
    ("config", "arch", "command", "check"),
    [
        # That is the first byte of the flags in its ELF header.
        ("cu124", "8.6", "nvcc -cubin -arch=native", "code[48] == 86"),
        ("rocm7.2", "gfx942", "hipcc --genco --offload-arch=native", "b'-gfx942' in code"),
    ],
)
def test_a_lone_kernel_for_this_hosts_gpu_is_made_for_the_requested_one(
    house, config, arch, command, check
):
    head = f"""
        import subprocess
        subprocess.run("{command} kernel.cu -o kernel.bin".split(), check=True)
        code = open("kernel.bin", "rb").read()
        assert {check}
    """
    kernel = "__attribute__((global)) void fill(int* out) { *out = 1; }\n"
    house.write(c_project("lone", head=head) | {"kernel.cu": kernel}, "lone")
    house.write({"r.txt": "./lone"})
    house.run("fetch", "-r", "r.txt", f"--config={config}", f"--arch={arch}", "--python=3.11")


def test_a_build_gets_a_vendors_library_that_only_its_patch_mentions(house):
    head = "import subprocess; subprocess.run(['nvcc', '-M', 'added.cu'], check=True)"
    house.write(c_project("patched", head=head), "patched")
    patch = "--- /dev/null\n+++ b/added.cu\n@@ -0,0 +1 @@\n+#include <nvrtc.h>\n"
    table = '[tool.pytools.packages.patched]\npatches = ["add.patch"]'
    house.write({"add.patch": patch, "pyproject.toml": table})
    house.run("fetch", "patched", "--config=cu124", "--python=3.11")


@pytest.mark.parametrize("folder", ["installed", "installed/lib"])
def test_a_library_that_cmake_installs_with_no_runpath_is_found(house, environment, folder):
    cmake = f"""
        cmake_minimum_required(VERSION 3.24)
        project(installed C)
        add_library(inner SHARED inner.c)
        add_library(outer SHARED outer.c)
        target_link_libraries(outer inner)
        install(TARGETS inner DESTINATION {folder})
        install(TARGETS outer DESTINATION installed)
    """
    pyproject = """
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "installed"
        version = "1"
    """
    files = {
        "CMakeLists.txt": cmake,
        "pyproject.toml": pyproject,
        "inner.c": "int inner() { return 41; }",
        "outer.c": "int inner(); int outer() { return inner() + 1; }",
    }
    house.write(files, "installed")
    house.write({"r.txt": "./installed"})
    wheel = house.build("-r", "r.txt").wheel()
    library = "ctypes.CDLL([*installed.__path__][0] + '/libouter.so')"
    call = f"import ctypes, installed; print({library}.outer())"
    assert environment.install_wheel(wheel).evaluate(call) == "42"


def test_a_new_requirement_does_not_cost_the_lock_one_that_the_old_pins_met(projects):
    # Before a build has asked for torch, this one needs the setuptools that has pkg_resources.
    head = """
        try:
            import torch
        except ImportError:
            import pkg_resources
        else:
            pass
    """
    house, arguments = projects.wheelhouse(), ["-r", "r.txt", "--torch=2.5.0"]
    house.write({"r.txt": "./growing"})
    for statement in ("pass", "import psutil"):
        house.write(c_project("growing", head=head.replace("pass", statement)), "growing")
        house.run("lock", *arguments)
    assert '"name": "psutil"' in (house.folder / "pytools.lock").read_text()
    assert house.build(*arguments).wheel().metadata["Name"] == "growing"


def test_upstreams_clang_is_not_told_to_inline_everything_early(house):
    head = """
        import subprocess
        command = "hipcc -### -mllvm -amdgpu-early-inline-all=true -x hip -fsyntax-only /dev/null"
        raise SystemExit(subprocess.getoutput(command + " 2>&1 | grep -o 'inline-all=[a-z]*'"))
    """
    house.write(c_project("inlining", head=head), "inlining")
    house.write({"r.txt": "./inlining"})
    told = house.build("-r", "r.txt", "--config=rocm7.2", "--arch=gfx942", expect=1).stderr
    assert "inline-all=false" in told
    assert "inline-all=true" not in told
