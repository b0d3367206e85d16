"""CMake's and Meson's compiles are Bazel's actions, and a recording cannot change a wheel."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.cluster import cluster
from support.environments import Environment
from support.recordings import NOT_REPLAYED, recorded_units
from support.servers import Nginx
from support.setup_projects import PYPROJECT, module

KERNEL = """
static __global__ void kernel_{0}() {{}}
void launch_{0}();
void launch_{0}() {{ kernel_{0}<<<1, 1>>>(); }}
"""
#: It runs a generator that it has compiled, in a temporary folder.
CMAKE = {
    "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(made C)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        include(CheckIncludeFile)
        check_include_file(no_such_header.h HAS_HEADER)
        message(STATUS "jobs: $ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
        add_executable(generate generate.c)
        add_custom_command(OUTPUT table.c COMMAND generate > table.c DEPENDS generate)
        add_library(parts STATIC table.c)
        target_compile_definitions(parts PRIVATE HAS_HEADER=0${HAS_HEADER})
        set_target_properties(parts PROPERTIES POSITION_INDEPENDENT_CODE ON)
        enable_language(CUDA)
        # This is how to ask nvcc about its gcc. It fails, and is no compile of the project's.
        execute_process(COMMAND nvcc .c -Xcompiler "-dumpfullversion -dumpversion")
        # What gpuwheel adds to a source must pass a project's own warnings.
        string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=-Wall,-Wextra,-Wmissing-declarations,-Werror")
        python_add_library(native MODULE native.c one.cu two.cu WITH_SOABI)
        target_link_libraries(native PRIVATE parts)
        install(TARGETS native DESTINATION made)
    """,
    "generate.c": """
        #include <stdio.h>
        int main() { printf("int table(void) { return %d + HAS_HEADER; }", 6 * 7); }
    """,
    "native.c": module("native", "table()", "int table(void);"),
    "one.cu": KERNEL.format("one"),
    # A library's header, which nvcc finds with no flag.
    "two.cu": "#include <curand_kernel.h>\n" + KERNEL.format("two"),
    "made/__init__.py": "",
}
SLOW_TO_COMPILE = '#include <regex>\nstatic const std::regex pattern("a+");\n'
CUDA = ("--config=cu124", "--arch=9.0")
ANSWER = "import made.native; print(made.native.answer())"


@pytest.fixture(scope="module")
def project(projects):
    made = projects.existing()
    made.write(CMAKE)
    return made


@pytest.fixture(scope="module")
def built(project, tmp_path_factory):
    return project.build(*CUDA, "--python=3.11,3.12", f"--out={tmp_path_factory.mktemp('first')}")


def test_a_cmake_project_runs_its_generator_and_shares_its_kernels(built, environment):
    # The generator, what it writes and the two kernels, and then the binding for each Python.
    assert built.json["compiles"] == 4 + 2
    assert NOT_REPLAYED not in built.stderr
    assert "did not compile" not in built.stderr
    wheel = built.wheel(python="3.11")
    assert wheel.vendor_archs() == {"sm_90"}
    assert environment.install_wheel(wheel).evaluate(ANSWER) == "42"


def test_a_project_that_does_not_use_torch_fetches_none(project, built):
    base = Path(project.workspace.run("bazel", "info", "output_base").stdout.strip())
    fetched = [path.name for path in base.glob("external/*gpuwheel.*") if path.is_dir()]
    assert [name for name in fetched if "gpuwheel.cu124" in name]
    assert not [name for name in fetched if "torch" in name]


@pytest.mark.slow
def test_an_edit_compiles_only_its_file(project, built):
    cell = (*CUDA, "--python=3.11")
    project.write({"made/__init__.py": "# edited"})
    edited = project.build(*cell)
    assert edited.json["compiles"] == 0
    assert edited.wheel().members["made/__init__.py"] == b"# edited"
    project.write({"two.cu": KERNEL.format("three")})
    edited = project.build(*cell)
    assert edited.json["compiles"] == 1
    assert "launch_three" in edited.wheel().readelf("--dyn-syms")
    project.write(CMAKE)


@pytest.mark.slow
def test_another_folder_gives_the_same_bytes_and_fills_a_remote_cache(projects, built, tmp_path):
    def build_afresh(edits):
        checkout = projects.existing()
        checkout.write(CMAKE | edits)
        return checkout.build(*CUDA, f"--remote-cache={server.address}", "--", "--disk_cache=")

    with Nginx(tmp_path / "server") as server:
        cold = build_afresh({})
        assert (cold.json["compiles"], cold.wheel().bytes) == (5, built.wheel(python="3.11").bytes)
        assert build_afresh({"made/__init__.py": "# a later commit"}).json["compiles"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("has_namespaces", [False, True])
def test_its_compiles_run_on_a_remote_executor(project, built, bgd, tmp_path, has_namespaces):
    with cluster(tmp_path, bgd, has_namespaces) as (grid, _):
        # With this strategy, no compile can run here.
        flags = ["--disk_cache=", "--strategy=RecordedCompileOrReuse=remote"]
        flags += ["--spawn_strategy=sandboxed,local"]
        flags += ["--define=gpuwheel_sandbox=full"] if has_namespaces else []
        options = [f"--remote-executor={grid.address}", "--no-cache"]
        remote = project.build(*CUDA, *options, "--", *flags)
    assert "remote server failed" not in remote.stderr
    assert NOT_REPLAYED not in remote.stderr
    assert remote.json["compiles"] == 5
    assert remote.wheel().bytes == built.wheel(python="3.11").bytes


@pytest.mark.slow
def test_jobs_reach_the_build_whose_output_verbose_shows(project):
    assert "jobs: " not in project.build(*CUDA, "--jobs=1").stderr
    assert "-- jobs: 1\n" in project.build(*CUDA, "--jobs=1", "--verbose").stderr


def test_a_dry_run_makes_no_claim_about_a_project_that_it_has_not_run(project):
    told = project.run("build", "--dry-run", "--torch=2.5.0", "--python=3.11").stderr
    assert "does not run the project's build" in told
    assert "--torch has no effect" not in told


@pytest.mark.slow
def test_a_meson_project_shares_its_objects(projects, environment):
    project = projects.existing()
    meson = """
        project('made', 'c')
        python = import('python').find_installation(pure: false)
        assert(not meson.get_compiler('c').has_header('no_such_header.h'))
        python.extension_module('native', 'native.c', 'table.c', subdir: 'made', install: true)
    """
    project.write({"pyproject.toml": PYPROJECT.format("meson-python", "mesonpy")})
    project.write({"meson.build": meson, "native.c": CMAKE["native.c"]})
    project.write({"table.c": "int table(void) { return 42; }"})
    built = project.build("--python=3.11,3.12")
    assert built.json["compiles"] == 1 + 2
    assert environment.install_wheel(built.wheel(python="3.11")).evaluate(ANSWER) == "42"


SETUP = """
    import os
    from setuptools import Extension, setup
    more = {}
    %s
    setup(name="made", ext_modules=[Extension("made.native", ["native.c"], **more)])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "is_recorded"),
    [
        # Each run has another command, so no recorded object fits.
        ("more['define_macros'] = [('RUN', str(id(more) ^ int(os.urandom(4).hex(), 16)))]", True),
        # This flag has a further output.
        ("more['extra_compile_args'] = ['-fstack-usage']", True),
        # And this one a further input.
        ("more['extra_compile_args'] = ['-Wp,-include,empty.h']", False),
    ],
)
def test_a_compile_that_cannot_be_replayed_runs_in_the_projects_build(
    projects, environment, line, is_recorded
):
    project = projects.existing()
    project.write({"setup.py": SETUP % line, "native.c": module("native", "42"), "empty.h": ""})
    built = project.build()
    assert f"note: 1 compile {NOT_REPLAYED}" in built.stderr
    assert (len(recorded_units(project.path)), built.json["compiles"]) == (
        is_recorded,
        1 + is_recorded,
    )
    assert environment.install_wheel(built.wheel()).evaluate(ANSWER) == "42"


@pytest.mark.slow
def test_a_macro_that_only_the_shared_python_has_does_not_reach_another(projects, tmp_path):
    project = projects.existing()
    project.write(
        {
            "setup.py": SETUP.replace('["native.c"]', '["native.c", "old.c"]') % "",
            "native.c": module("native", "is_old()", "int is_old(void);"),
            # Python 3.11's headers define it, and 3.13's do not.
            "old.c": """
                #include <Python.h>
                #ifdef ANY_VARARGS
                int is_old(void) { return 1; }
                #else
                int is_old(void) { return 0; }
                #endif
            """,
        }
    )
    built = project.build("--python=3.11,3.13")
    for python, is_old in {"3.11": "1", "3.13": "0"}.items():
        environment = Environment(tmp_path / python, python)
        assert environment.install_wheel(built.wheel(python=python)).evaluate(ANSWER) == is_old


def test_a_compile_error_names_the_users_line_and_the_failed_cell(project):
    shutil.rmtree(project.folder)
    project.write({"setup.py": SETUP % "", "native.c": "\n\nint x = oops;"})
    failed = project.build(expect=1)
    assert "  | native.c:1:9: error: 'oops' undeclared" in failed.stderr
    assert [cell["config"] for cell in failed.json["failed"]] == ["cpu"]


@pytest.mark.slow
def test_a_killed_build_goes_on_from_its_last_finished_file(projects):
    project = projects.existing()
    parts = {f"part{number}.cc": f"{SLOW_TO_COMPILE}// {number}\n" for number in range(12)}
    sources = ["native.c", *parts]
    extension = f"setuptools.Extension('native', {sources})"
    setup = f"import setuptools\nsetuptools.setup(name='made', ext_modules=[{extension}])"
    project.write(parts | {"setup.py": setup, "native.c": module("native", "1")})
    base = Path(project.workspace.run("bazel", "info", "output_base").stdout.strip())

    def finished():
        return sum(
            p.stat().st_size for p in base.glob("execroot/*/bazel-out/**/objects/*.compiled")
        )

    with project.start() as build:
        while finished() < 4:
            assert build.poll() is None, build.communicate()
            time.sleep(0.1)
        os.kill(int((base / "server/server.pid.txt").read_text()), signal.SIGKILL)
        build.kill()
    done = finished()
    assert done < len(sources)
    # Each core may have written an object that had not reached the cache.
    assert 0 <= project.build().json["compiles"] - (len(sources) - done) <= os.cpu_count()
