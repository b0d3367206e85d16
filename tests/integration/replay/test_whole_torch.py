"""Builds that ask more of torch than the stand-in knows, and so get the real release."""

import json
import shlex

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import read_lock
from support.recordings import NOT_REPLAYED
from support.setup_projects import module

pytestmark = pytest.mark.slow

TORCH = "--torch=2.5.0"
LOCKING = "so locking the whole torch 2.5.0 for Python 3.11"

#: ASK makes it need the whole torch, and changes nothing that it builds.
REPORTER = {
    "setup.py": """
        import json, os, pathlib, torch
        from setuptools import setup
        from torch.utils import cpp_extension as c

        if os.getenv("ASK"):
            assert torch.ones(2).sum().item() == 2
            assert (" USE_ROCM=ON," in torch.__config__.show()) == c.IS_HIP_EXTENSION
            # An optimizer looks for a GPU, and must find none.
            weight = torch.ones(1, requires_grad=True)
            weight.sum().backward()
            torch.optim.Adam([weight]).step()
        has_gpu = torch.cuda.is_available()
        facts = {
            "versions": [str(torch.__version__), torch.version.cuda, torch.version.hip],
            "archs": torch.cuda.get_arch_list(),
            "gpus": [torch.cuda.get_device_capability(n) for n in range(torch.cuda.device_count())],
            "has": [has_gpu, torch.backends.cudnn.is_available(), torch.xpu.is_available()],
            "nccl": torch.version.cuda and torch.cuda.nccl.version(),
            "abi": torch.compiled_with_cxx11_abi(),
            "homes": [c.CUDA_HOME, c.ROCM_HOME, c.IS_HIP_EXTENSION],
            "paths": [torch.__file__, torch.__path__[0], torch.utils.cmake_prefix_path],
            "folders": c.include_paths() + c.library_paths(),
        }
        pathlib.Path("reporter/facts.py").write_text(json.dumps(facts))
        kind, sources = (c.CUDAExtension, ["kernel.cu"]) if has_gpu else (c.CppExtension, [])
        setup(
            name="reporter",
            version="1.0",
            packages=["reporter"],
            ext_modules=[kind("reporter._C", ["api.cpp", *sources])],
            cmdclass={"build_ext": c.BuildExtension},
        )
    """,
    "reporter/__init__.py": "",
    "api.cpp": module("_C", "TORCH_VERSION_MINOR", "#include <torch/version.h>"),
    "kernel.cu": """
        #include <cuda_runtime.h>
        __global__ void kernel() {}
        void launch() { kernel<<<1, 1>>>(); }
    """,
}

COMPUTER = {
    "setup.py": """
        import torch
        from setuptools import Extension, setup

        answer = 100 * hasattr(torch, "float8_e4m3fn") + 10 * hasattr(torch, "float3_novelty")
        answer += int(torch.ones(2).sum())
        extension = Extension("computer", ["computer.c"], define_macros=[("VALUE", str(answer))])
        setup(name="computer", version="1.0", ext_modules=[extension])
    """,
    "computer.c": module("computer", "VALUE"),
}

#: It asks only once it has run a program that it compiled, and in a subprocess that may fail.
LATECOMER = {
    "setup.py": """
        import subprocess, sys, torch
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext


        class Late(build_ext):
            def run(self):
                super().run()
                code = "import computer; computer.answer(); import torch; print(torch.e > 2)"
                done = subprocess.run([sys.executable, "-c", code], cwd=self.build_lib, stdout=-1)
                with open(f"{self.build_lib}/told.py", "wb") as told:
                    told.write(done.stdout)


        extension = Extension("computer", ["computer.c"])
        setup(name="late", version="1.0", ext_modules=[extension], cmdclass={"build_ext": Late})
    """,
    "computer.c": module("computer", "1"),
}

CMAKE = {
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core", "torch"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "made"
        version = "1.0"
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(made C)
        find_package(Python REQUIRED COMPONENTS Interpreter)
        execute_process(COMMAND ${Python_EXECUTABLE} -c "import torch; print(torch.float16)")
    """,
}


def whole_torches(folder):
    return [entry for entry in read_lock(folder / "pytools.lock") if entry.startswith("whole-")]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return f"--out={tmp_path_factory.mktemp('wheels')}"


def test_a_setup_py_that_tests_and_computes_gets_true_answers(projects, environment, out):
    project = projects.existing()
    # As an earlier release has left it, the project's lock has only its build requirements.
    project.write({"setup.py": "import setuptools, torch\nsetuptools.setup(name='computer')"})
    project.run("lock", TORCH, "--python=3.11")
    committed = (project.folder / "pytools.lock").read_text()
    project.write(COMPUTER)
    offline = project.build(TORCH, "--offline", out, expect=3).stderr
    assert "needs the whole torch 2.5.0 for Python 3.11, which must be locked" in offline

    fetched = project.run("fetch", TORCH, "--python=3.11").stderr
    assert f"its build asks for torch.float8_e4m3fn, {LOCKING}" in fetched
    built = project.build(TORCH, "--offline", out)
    assert "warning" not in built.stderr
    environment.install("--no-deps", built.wheel().path)
    assert environment.evaluate("import computer; print(computer.answer())") == "102"
    assert (project.folder / "pytools.lock").read_text() == committed

    project.run("lock", TORCH, "--python=3.11")
    assert len(whole_torches(project.folder)) == 1


@pytest.fixture(scope="module")
def reporter(projects, tmp_path_factory):
    """Returns the builds of one project with the stand-in, and then with the whole torch."""
    project = projects.existing()
    project.write(REPORTER)
    cells = ["--config=cpu,cu124,rocm6.1", TORCH, "--arch=8.6,gfx90a"]
    quick = project.build(*cells, f"--out={tmp_path_factory.mktemp('quick')}")
    assert (whole_torches(project.workspace.folder), LOCKING in quick.stderr) == ([], False)
    whole = project.build(*cells, f"--out={tmp_path_factory.mktemp('whole')}", "--env=ASK=1")
    assert whole.stderr.count(LOCKING) == 1
    return quick, whole


@pytest.mark.parametrize(
    ("config", "versions", "archs", "gpus"),
    [
        ("cpu", ["2.5.0+cpu", None, None], [], []),
        ("cu124", ["2.5.0+cu124", "12.4", None], ["sm_86"], [[8, 6]]),
        ("rocm6.1", ["2.5.0+rocm6.1", None, "6.1.0"], ["gfx90a"], [[9, 0]]),
    ],
)
def test_the_platforms_answers_lie_over_the_whole_torch(reporter, config, versions, archs, gpus):
    facts = json.loads(reporter[1].wheel(config=config).members["reporter/facts.py"])
    assert (facts["versions"], facts["archs"], facts["gpus"]) == (versions, archs, gpus)
    assert facts["has"] == [bool(gpus), bool(gpus), False]
    assert facts["homes"][2] == (config == "rocm6.1")


def test_the_whole_torch_gives_the_same_compiles_and_wheels_as_the_stand_in(reporter):
    quick, whole = reporter
    assert NOT_REPLAYED not in whole.stderr
    assert quick.json["compiles"] > 0 == whole.json["compiles"]
    for wheel in quick.wheels:
        assert whole.wheel(config=wheel.entry["config"]).members == wheel.members


def test_a_question_that_comes_only_after_the_compiles_is_answered(projects, out):
    project = projects.existing()
    project.write(LATECOMER)
    built = project.build(TORCH, out)
    assert f"its build asks for torch.e, {LOCKING}" in built.stderr
    assert built.wheel().members["told.py"] == b"True\n"


def test_rules_need_it_in_their_lock_and_wheels_share_it(projects):
    project = projects.empty()
    rule = 'source_wheel(name = "{0}", srcs = glob(["{0}/*"]), deps = ["@gpuwheel//:torch"])\n'
    rules = "".join(rule.format(name) for name in ("computer", "late", "made"))
    project.write({"BUILD": 'load("@gpuwheel//:defs.bzl", "source_wheel")\n' + rules})
    project.write({"setup.py": "import setuptools\nsetuptools.setup(name='computer')"}, "computer")
    project.write(LATECOMER, "late")
    project.write(CMAKE, "made")
    project.run("lock", "--config=cpu", TORCH, "--python=3.11")
    assert whole_torches(project.folder) == ["whole-torch //:made 3.11 2.5.0"]

    project.write(COMPUTER, "computer")
    command = "pytools lock //:computer --config=cpu --python=3.11 --torch=2.5.0"
    flags = ["--@gpuwheel//:config=cpu", "--@gpuwheel//:python=3.11", "--@gpuwheel//:torch=2.5.0"]
    plain = project.run("bazel", "build", *flags, "//:computer", expect=1)
    assert f"Run `{command}`" in plain.stderr
    project.run(*command.split()[1:])

    refused = project.build("//:late", "--config=cpu", TORCH, expect=3).stderr
    refresh = "--refresh='whole-torch //:late 3.11 2.5.0'"
    assert f"add `{refresh}`" in refused
    project.run("lock", "//:late", "--config=cpu", TORCH, "--python=3.11", *shlex.split(refresh))
    built = project.build("//:computer", "//:late", "--config=cpu", TORCH)
    assert built.wheel(target="//:late").members["told.py"] == b"True\n"
    assert len(whole_torches(project.folder)) == 3
    assert len([n for n in Catalog.load(project.folder).locked_sdks if "whole-torch" in n]) == 1
