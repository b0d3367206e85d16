"""Projects with no BUILD file, which setuptools and torch's cpp_extension build."""

import shutil

import pytest

from gpuwheel.catalog.table import load_table
from support.environments import Environment
from support.recordings import NOT_REPLAYED
from support.sdks import locked_hashes
from support.setup_projects import ATTENTION, module

pytestmark = pytest.mark.slow

CUDA = ("--config=cu124", "--torch=2.5.0")


def files_of(project):
    return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return f"--out={tmp_path_factory.mktemp('wheels')}"


@pytest.fixture(scope="module")
def attention(projects, out):
    project = projects.existing()
    project.write(ATTENTION)
    before = files_of(project)
    built = project.build(*CUDA, "--python=3.10,3.11", out)
    assert files_of(project) == before
    return project, built


def test_a_relative_of_flash_attention_compiles_its_kernels_once(attention, torch_environment):
    _, built = attention
    # Two kernels, and the binding for each Python.
    assert NOT_REPLAYED not in built.stderr
    assert built.json["compiles"] == 4
    wheel = built.wheel(python="3.11")
    assert wheel.name.startswith("attention-1.0+cu124-cp311-cp311-manylinux")
    assert wheel.vendor_archs() == {"sm_80", "sm_90"} == set(wheel.entry["archs"])
    assert wheel.metadata.get_all("Requires-Dist") == ["torch==2.5.*"]
    wheel.check_record()
    assert wheel.sbom("build")["torch"] == locked_hashes("torch-2.5.0")["torch"]
    code = "import attention._C as c, attention.built as b; print(c.answer(), b.TORCH)"
    assert torch_environment.install_wheel(wheel).evaluate(code) == "42 2.5.0+cu124"


def test_one_edit_is_one_compile_and_the_matrix_changes_no_byte(attention, out):
    project, built = attention
    alone = project.build(*CUDA, "--python=3.10", out)
    assert alone.json["compiles"] == 0
    assert alone.wheel().bytes == built.wheel(python="3.10").bytes
    project.write({"csrc/backward.cu": ATTENTION["csrc/backward.cu"].replace("+ 2", "+ 3")})
    assert project.build(*CUDA, "--python=3.10,3.11", out).json["compiles"] == 1


def test_arch_replaces_the_projects_list_and_env_reaches_setup_py(attention, out):
    built = attention[0].build(*CUDA, "--arch=8.6", "--env=NVCC_FLAGS=-lineinfo -w", out)
    assert built.wheel().vendor_archs() == {"sm_86"}
    assert "warning: -lineinfo makes nvcc's output differ" in built.stderr


def test_a_guarded_import_of_torch_gets_it_and_its_own_list_counts(projects):
    project = projects.existing()
    setup = """
        import os, setuptools, subprocess
        assert subprocess.run(["git", "submodule", "update", "--init"]).returncode == 128
        more = {}
        try:
            from torch.utils import cpp_extension as c
            os.environ["TORCH_CUDA_ARCH_LIST"] = "8.6+PTX"
            c.COMMON_NVCC_FLAGS.remove("-D__CUDA_NO_HALF_OPERATORS__")
            more["ext_modules"] = [c.CUDAExtension("ops", ["ops.cu"])]
            more["cmdclass"] = {"build_ext": c.BuildExtension}
        except ImportError:
            print("Skipping the operators")
        setuptools.setup(name="guarded", py_modules=["guarded"], **more)
    """
    kernel = """
        #if defined(NDEBUG) || defined(__CUDA_NO_HALF_OPERATORS__)
        #error "a macro that the project does not give to nvcc"
        #endif
        __global__ void kernel() {}
    """
    project.write({"setup.py": setup, "guarded.py": "", "ops.cu": kernel})
    assert project.build(*CUDA, "--way=fast").wheel().vendor_archs() == {"sm_86", "compute_86"}


def test_cuda_extensions_under_cpu_get_the_projects_error_and_the_hint(attention, out):
    error = attention[0].build("--torch=2.5.0", out, expect=1).stderr
    assert "the project's own build failed, for cpu and Python 3.11" in error
    assert 'File "setup.py", line' in error


@pytest.mark.parametrize("way", ["fast", "general"])
def test_it_builds_for_rocm_with_torchs_own_translation(attention, out, way):
    cell = ["--config=rocm6.1", "--torch=2.5.0", "--arch=gfx90a,gfx942"]
    built = attention[0].build(*cell, f"--way={way}", out)
    assert NOT_REPLAYED not in built.stderr
    assert built.wheel().vendor_archs() == {"gfx90a", "gfx942"}


@pytest.mark.parametrize("torch", ["2.1.0", "2.7.0"])
def test_a_build_in_one_action_gives_the_same_files_as_a_replay(attention, out, torch):
    cell = ["--config=cu124", f"--torch={torch}", out]
    fast, general = (
        attention[0].build(*cell, f"--way={way}").wheel() for way in ("fast", "general")
    )
    assert general.vendor_archs() == {"sm_80", "sm_90"}
    assert general.members.keys() == fast.members.keys()
    assert general.dist_info("METADATA") == fast.dist_info("METADATA")


LINKED = {
    "setup.py": """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        extension = CUDAExtension(
            "linked",
            ["api.cpp", "kernel.cu", "twice.cu"],
            dlink=True,
            extra_compile_args={"nvcc": ["-rdc=true"]},
            libraries=["cublas"],
        )
        setup(name="linked", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
    """,
    "api.cpp": module("linked", "version()", "int version();"),
    "kernel.cu": """
        #include <cublas_v2.h>
        #include <curand_kernel.h>
        __device__ float twice(float);
        __global__ void kernel(curandState* state, float* out) { *out = twice(curand(state)); }
        int version() {
          int major = 0;
          cublasGetProperty(MAJOR_VERSION, &major);
          return major;
        }
    """,
    "twice.cu": "__device__ float twice(float x) { return 2 * x; }",
}


def test_it_links_the_vendors_libraries_and_relocatable_code(projects, torch_environment):
    project = projects.existing()
    project.write(LINKED)
    wheel = project.build(*CUDA, "--arch=9.0", "--way=fast").wheel()
    assert wheel.vendor_archs() == {"sm_90"}
    needed = wheel.readelf("--dynamic")
    assert "$ORIGIN/nvidia/cublas/lib" in needed
    code = "import linked; print(linked.answer())"
    assert torch_environment.install_wheel(wheel).evaluate(code) == "12"


@pytest.fixture(scope="module")
def plain(projects):
    return projects.existing()


def setup_with(project, extension, head="", files=None):
    shutil.rmtree(project.folder)
    setup = f"setup(name='plain', version='1', py_modules=[], ext_modules=[{extension}], **more)"
    project.write({"setup.py": f"from setuptools import *\nmore = {{}}\n{head}\n{setup}\n"})
    project.write(files or {"plain.c": module("plain", "42")})


def test_a_source_that_names_pythons_api_is_compiled_for_each_python(plain, tmp_path, out):
    files = {
        "plain.c": module("plain", "minor() + shared()", "int minor(void), shared(void);"),
        "minor.c": "#include <Python.h>\nint minor(void) { return PY_MINOR_VERSION; }\n",
        "new.c": "#include <Python.h>\nvoid* is_new(void) { return PyErr_GetRaisedException; }\n",
        "a b/shared.c": '#include "../made/é.h"\nint shared() { return HUNDRED + sizeof T; }',
    }
    head = "import os; os.mkdir('made'); open('made/é.h', 'w').write('#define HUNDRED 100')"
    macros = """define_macros=[("T", '"$(x) \\\\"y"')]"""
    setup_with(plain, f"Extension('plain', {list(files)}, {macros})", head, files)
    built = plain.build("--python=3.12,3.13", out)
    assert built.json["compiles"] == 1 + 3 * 2
    for minor in (12, 13):
        environment = Environment(tmp_path / str(minor), f"3.{minor}")
        environment.install_wheel(built.wheel(python=f"3.{minor}"))
        assert environment.evaluate("import plain; print(plain.answer())") == str(minor + 108)


def test_an_object_is_shared_between_torch_releases_unless_it_reads_torch(projects):
    project = projects.existing()
    setup = """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension

        ops = CppExtension("ops", ["plain.cc", "minor.cc"])
        setup(name="ops", ext_modules=[ops], cmdclass={"build_ext": BuildExtension})
    """
    minor = "#include <torch/version.h>\nchar text[] = {'@', '0' + TORCH_VERSION_MINOR, '@'};\n"
    project.write({"setup.py": setup, "plain.cc": "int plain() { return 1; }", "minor.cc": minor})
    built = project.build("--torch=2.4.0,2.5.0", "--local-version={config}.torch{torch}")
    assert built.json["compiles"] == 1 + 2
    for release in "45":
        assert f"@{release}@" in built.wheel(torch=f"2.{release}.0").readelf("--string-dump=.data")


def test_with_no_torch_named_it_builds_against_the_newest(projects):
    project = projects.existing()
    setup = """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        ops = CUDAExtension("ops", ["ops.cu"])
        setup(name="ops", ext_modules=[ops], cmdclass={"build_ext": BuildExtension})
    """
    kernel = "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n"
    project.write({"setup.py": setup, "ops.cu": "#include <cuda_runtime.h>\n" + kernel})
    wheel = project.build("--config=cu130", "--arch=9.0").wheel()
    assert wheel.entry["torch"] == load_table().releases["torch"][-1]
    assert wheel.vendor_archs() == {"sm_90"}


def test_an_architecture_that_the_config_lacks_is_left_out_with_a_warning(attention, out):
    flags = "--env=NVCC_FLAGS=-gencode arch=compute_35,code=sm_35"
    built = attention[0].build(*CUDA, flags, out)
    assert built.wheel().vendor_archs() == {"sm_80", "sm_90"}
    assert "warning: left out sm_35, which the config lacks." in built.stderr


def test_only_a_projects_code_enters_its_sbom(plain, out):
    setup_with(plain, "Extension('plain', ['plain.c'])")
    before = plain.build(out).wheel()
    plain.write({"build.log": "today", ".idea/state.py": "", "old/plain-0-py3-none-any.whl": ""})
    assert plain.build(out).wheel().bytes == before.bytes
    setup_with(plain, "Extension('plain', ['plain.c'])", "# edited")
    assert plain.build(out).wheel().sbom("source") != before.sbom("source")


def test_a_failing_setup_py_shows_its_own_output(plain, out):
    setup_with(plain, "", "print('looking for a widget'); raise SystemExit('no widget')")
    error = plain.build(out, expect=1).stderr
    assert "  | looking for a widget\n  | no widget\n" in error


def test_setup_py_finds_neither_a_network_nor_this_host(plain, out):
    head = """
import os, shutil, socket, urllib.request
print([name for _, name in socket.if_nameindex()], os.path.exists("/usr/include/stdio.h"))
print(shutil.which("perl"), os.getenv("CFLAGS"))
urllib.request.urlopen("http://127.0.0.1:9/kernels.tar.gz")
"""
    setup_with(plain, "", head)
    error = plain.build(out, expect=1, env={"CFLAGS": "-O1"}).stderr
    assert "  | ['lo'] False\n  | None None\n" in error
    assert "It wants the network, which builds do not have." in error


@pytest.mark.parametrize("extension", ["Extension('plain', ['plain.c'])", "*kernels"])
def test_no_device_code_under_an_accelerator_is_refused(plain, out, extension):
    head = "kernels = [Extension('k', ['kernel.cu'])] if os.path.exists('/dev/nvidia0') else []"
    setup_with(plain, extension, f"import os\n{head}\nprint('no GPU found, building for the CPU')")
    plain.write({"kernel.cu": "__global__ void kernel() {}"})
    built = plain.build("--config=cu124", out, expect=1)
    assert "comes out with no device code, for cu124" in built.stderr
    assert "  | no GPU found, building for the CPU" in built.stderr


def test_a_pybind11_extension_builds_for_the_oldest_python_too(plain, tmp_path, out):
    head = "from pybind11.setup_helpers import Pybind11Extension, build_ext"
    head += "\nmore['cmdclass'] = {'build_ext': build_ext}"
    binding = """
        #include <pybind11/pybind11.h>
        PYBIND11_MODULE(plain, m) { m.def("answer", [] { return 42; }); }
    """
    setup_with(plain, "Pybind11Extension('plain', ['plain.cc'])", head, {"plain.cc": binding})
    built = plain.build("--python=3.7,3.14t", "--way=fast", out)
    assert built.json["compiles"] == 2
    for python in ("3.7", "3.14t"):
        assert any(python.replace(".", "") in name for name in built.wheel(python=python).payload)
    environment = Environment(tmp_path / "environment", "3.14t")
    environment.install_wheel(built.wheel(python="3.14t"))
    assert environment.evaluate("import plain; print(plain.answer())") == "42"


def test_lock_pins_the_build_requirements_into_the_project(plain, out):
    setup_with(plain, "Extension('plain', ['plain.c'])")
    plain.run("lock", "--python=3.11")
    assert '"name": "setuptools"' in (plain.folder / "pytools.lock").read_text()
    plain.build("--offline", out)
    error = plain.build("--build-requires=six", out, expect=3).stderr
    assert "pytools.lock pins other packages" in error
