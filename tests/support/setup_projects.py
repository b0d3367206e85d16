"""Small projects that build themselves, written as real ones are."""

#: A C module `NAME` whose `answer()` returns ANSWER, a C expression.
MODULE = """
#include <Python.h>
static PyObject* answer(PyObject* self, PyObject* unused) { return PyLong_FromLong(ANSWER); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, 0}, {0, 0, 0, 0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", 0, -1, methods};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
"""


def module(name, answer, head=""):
    return head + MODULE.replace("NAME", name).replace("ANSWER", answer)


#: A pyproject.toml for a pure project, whose name `format` takes.
FLIT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "{}"
version = "1.0"
description = "A test"
requires-python = ">=3.9"
"""

#: One for a native project, whose backend's package and module `format` takes.
PYPROJECT = """
    [build-system]
    requires = ["{}"]
    build-backend = "{}"
    [project]
    name = "made"
    version = "1"
"""

#: It does all that flash-attention's does.
ATTENTION = {
    "setup.py": """
        import os, subprocess, urllib.error, urllib.request
        from pathlib import Path

        import torch
        from setuptools import setup
        from torch.utils.cpp_extension import CUDA_HOME, ROCM_HOME, BuildExtension, CUDAExtension
        from wheel.bdist_wheel import bdist_wheel

        if torch.version.hip:
            version = subprocess.check_output([ROCM_HOME + "/bin/hipcc", "--version"], text=True)
            assert "HIP version: 6.1" in version
            flags = ["--offload-arch=native"]
        else:
            assert b"release 12.4" in subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"])
            flags = ["-gencode", "arch=compute_80,code=sm_80"]
            flags += ["-gencode=arch=compute_90,code=sm_90"]
            flags += ["--threads", "2", "-Xcompiler", "-fPIC", *os.getenv("NVCC_FLAGS", "").split()]
        assert torch.cuda.is_available()
        Path("attention/built.py").write_text(f"TORCH = {str(torch.__version__)!r}")


        class Prebuilt(bdist_wheel):
            def run(self):
                try:
                    urllib.request.urlretrieve("https://example.invalid/a.whl", "attention.whl")
                except urllib.error.HTTPError:
                    super().run()


        class Jobs(BuildExtension):
            def __init__(self, *arguments, **options):
                import psutil

                os.environ["MAX_JOBS"] = str(psutil.cpu_count())
                super().__init__(*arguments, **options)


        extension = CUDAExtension(
            "attention._C",
            ["csrc/api.cpp", "csrc/forward.cu", "csrc/backward.cu"],
            include_dirs=[Path(__file__).absolute().parent / "csrc" / "include"],
            extra_compile_args={"cxx": ["-O3"], "nvcc": ["-O3", *flags]},
        )
        setup(
            name="attention",
            version="1.0",
            packages=["attention"],
            ext_modules=[extension],
            cmdclass={"bdist_wheel": Prebuilt, "build_ext": Jobs},
            setup_requires=["psutil"],
        )
    """,
    "attention/__init__.py": "",
    "csrc/api.cpp": module("_C", "forward() + backward()", "int forward(); int backward();"),
    "csrc/include/launch.cuh": """
        #include <cuda_runtime.h>
        // Given no place for the count, this always fails.
        inline bool can_launch() { return cudaGetDeviceCount(nullptr) == cudaSuccess; }
    """,
    "csrc/forward.cu": """
        #include <Python.h>
        #include "launch.cuh"
        __global__ void forward_kernel() {}
        int forward() {
          if (can_launch()) { forward_kernel<<<1, 1>>>(); }
          return 20;
        }
    """,
    "csrc/backward.cu": """
        #include "launch.cuh"
        __global__ void backward_kernel() {}
        int backward() {
          if (can_launch()) { backward_kernel<<<1, 1>>>(); }
          return 20 + 2;
        }
    """,
}

#: Its setup.py compiles with CMake, for whichever SDK it finds.
CMAKE = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools", "cmake"]\n',
    "setup.py": """
        import os, subprocess, sysconfig
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext


        class CMake(build_ext):
            def build_extension(self, extension):
                output = os.path.abspath(self.get_ext_fullpath(extension.name))
                options = [f"-DHEADERS={sysconfig.get_path('include')}", "-DANSWER=1"]
                subprocess.run(["cmake", "-B", self.build_temp, *options], check=True)
                subprocess.run(["cmake", "--build", self.build_temp], check=True)
                self.copy_file(f"{self.build_temp}/libnative.so", output)


        setup(
            name="made",
            version="2.0",
            packages=["made"],
            ext_modules=[Extension("made.native", [])],
            cmdclass={"build_ext": CMake},
        )
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(made C CXX)
        find_package(OpenMP REQUIRED)
        add_library(native MODULE native.c)
        target_include_directories(native PRIVATE ${HEADERS})
        target_compile_definitions(native PRIVATE BASE=${ANSWER})
        target_compile_options(native PRIVATE $<$<COMPILE_LANGUAGE:C>:-march=native>)
        target_link_libraries(native PRIVATE OpenMP::OpenMP_C)
        if(DEFINED ENV{CUDA_HOME})
          enable_language(CUDA)
          find_package(CUDAToolkit REQUIRED)
          target_sources(native PRIVATE kernel.cu)
          set_target_properties(native PROPERTIES
            CUDA_ARCHITECTURES 86-real CUDA_RUNTIME_LIBRARY Shared)
        endif()
    """,
    "made/__init__.py": "",
    "native.c": module("native", "BASE + (omp_get_max_threads() > 0)", "#include <omp.h>"),
    "kernel.cu": "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n",
}
