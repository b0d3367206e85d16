"""A project that is laid out as torch is and builds in seconds, and wheels that link to it."""

from support.setup_projects import module

#: `c10::Error` is as in torch, since its symbol shows the string ABI.
TORCH = {
    "setup.py": """
        import os, subprocess
        from setuptools import Extension, setup
        from setuptools.command.build_py import build_py

        ABI = os.getenv("_GLIBCXX_USE_CXX11_ABI", os.getenv("OTHER_SWITCH", "1"))
        FLAGS = [f"-D_GLIBCXX_USE_CXX11_ABI={ABI}", "-O2", "-fPIC", "-Itorch/include"]
        LIBRARIES = {"c10": [], "torch_cpu": ["-lc10"], "torch_python": ["-ltorch_cpu"]}
        if "CUDA_HOME" in os.environ:
            LIBRARIES |= {"c10_cuda": [], "torch_cuda": []}


        class Libraries(build_py):
            def run(self):
                super().run()
                os.mkdir(lib := f"{self.build_lib}/torch/lib")
                for name, needs in LIBRARIES.items():
                    source = f"csrc/{name}.cpp"
                    command = ["c++", *FLAGS, source if os.path.exists(source) else "csrc/empty.c"]
                    if name == "torch_cuda":
                        needs = [f"-L{os.environ['CUDA_HOME']}/lib64", "-lcudart"]
                        command = ["nvcc", "-Xcompiler=-fPIC", "csrc/kernel.cu"]
                    subprocess.run([*command, "-c", "-o", f"build/{name}.o"], check=True)
                    link = ["c++", "-shared", f"build/{name}.o", f"-L{lib}", *needs]
                    link += [f"-Wl,-soname,lib{name}.so,-rpath,$ORIGIN"]
                    subprocess.run([*link, "-o", f"{lib}/lib{name}.so"], check=True)


        setup(
            name="torch",
            version="2.6.0",
            packages=["torch"],
            package_data={"torch": ["include/*/*.h"]},
            ext_modules=[Extension("torch._C", ["csrc/module.c"])],
            cmdclass={"build_py": Libraries},
        )
    """,
    "torch/__init__.py": """
        import ctypes, os
        from torch import _C

        FOLDER = os.path.dirname(__file__)
        ctypes.CDLL(f"{FOLDER}/lib/libtorch_python.so", ctypes.RTLD_GLOBAL)
    """,
    "torch/include/c10/small.h": """
        #pragma once
        #include <string>
        namespace c10 {
        struct SourceLocation {};
        struct Error { Error(SourceLocation, std::string message); std::string what; };
        }
        namespace at { int length(const std::string& text); }
    """,
    "csrc/c10.cpp": """
        #include <c10/small.h>
        c10::Error::Error(SourceLocation, std::string message) : what(message) {}
    """,
    "csrc/torch_cpu.cpp": """
        #include <c10/small.h>
        int at::length(const std::string& text) { return c10::Error({}, text).what.size(); }
    """,
    "csrc/empty.c": "",
    "csrc/kernel.cu": "__global__ void kernel() {}\nvoid launch() { kernel<<<1, 1>>>(); }\n",
    "csrc/module.c": module("_C", "1"),
}

#: Its own build asks torch where it is, and leaves the string ABI to the compiler.
VISION = {
    "setup.py": """
        import torch
        from setuptools import Extension, setup

        native = Extension(
            "vision",
            ["vision.cpp"],
            include_dirs=[f"{torch.FOLDER}/include"],
            library_dirs=[f"{torch.FOLDER}/lib"],
            libraries=["torch_cpu"],
        )
        setup(name="vision", version="1", ext_modules=[native], install_requires=["torch"])
    """,
    "vision.cpp": module("vision", 'at::length("vision")', "#include <c10/small.h>"),
}

#: For the rules. A string crosses from a plain cc_library, which knows nothing of torch.
OPS = {
    "pyproject.toml": '[project]\nname = "ops"\nversion = "1"\n',
    "word.cc": '#include <string>\nstd::string word() { return "seventeen letters"; }\n',
    "count.cc": """
        #include <c10/small.h>
        std::string word();
        int count() { return at::length(word()); }
    """,
    "kernel.cu": """
        #include <c10/small.h>
        __global__ void kernel() {}
        int launch() { kernel<<<1, 1>>>(); return at::length("device"); }
    """,
    "ops.cc": module("ops", "count()", "int count();"),
}

BUILD = """
    load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")
    load("@gpuwheel//:defs.bzl", "source_wheel", "wheel_bundle")

    source_wheel(name = "torch", srcs = glob(["torch/**"]), env = {env})
    source_wheel(name = "vision", srcs = glob(["vision/**"]), torch = ":torch")
    wheel_bundle(name = "stack", wheels = [":torch", ":vision"])

    cc_library(name = "word", srcs = ["ops/word.cc"])
    gpu_library(
        name = "count",
        srcs = ["ops/count.cc"],
        cuda_srcs = ["ops/kernel.cu"],
        deps = [":word", "@gpuwheel//:torch"],
    )
    py_extension(name = "native", srcs = ["ops/ops.cc"], module = "ops", deps = [":count"])
    gpu_wheel(name = "ops", pyproject = "ops/pyproject.toml", torch = ":torch", deps = [":native"])
"""


def write_stack(project, env=None, more=""):
    for folder, files in {"torch": TORCH, "vision": VISION, "ops": OPS}.items():
        project.write(files, folder)
    project.write({"BUILD": BUILD.format(env=env or {}) + more})
