"""Projects that their own backends build, with a BUILD file and without."""

import hashlib
import json
import re
import shutil

import pytest

from support.git import commit_all, git, git_variables
from support.hosts import bubblewrap
from support.project import Project
from support.sdks import sdk
from support.setup_projects import CMAKE, FLIT, module
from support.wheels import Wheel

pytestmark = pytest.mark.slow

LOAD = 'load("@gpuwheel//:defs.bzl", "source_wheel")\n'


def gomp_name():
    """With a hash, so that another wheel's copy of the library cannot take its place."""
    digest = hashlib.sha256((sdk("build-machine") / "lib/libgomp.so.1").read_bytes()).hexdigest()
    return f"made.libs/libgomp-{digest[:8]}.so.1"


@pytest.fixture(scope="module")
def made(projects):
    project = projects.existing()
    project.write(CMAKE)
    return project


def test_cmake_builds_with_our_compilers_and_openmp_is_bundled(made, environment):
    built = made.build("--env=CMAKE_ARGS=-DANSWER=41")
    assert built.json["compiles"] == 1
    assert "warning: left out -march=native" in built.stderr
    wheel = built.wheel()
    assert wheel.payload == [
        gomp_name(),
        "made/__init__.py",
        "made/native.cpython-311-x86_64-linux-gnu.so",
    ]
    assert "GCC RUNTIME LIBRARY EXCEPTION" in wheel.dist_info(
        "licenses/bundled/libgomp/RUNTIME.LIBRARY.EXCEPTION"
    )
    assert "(conda-forge gcc 12.4" in wheel.readelf("--string-dump=.comment", r"native.*\.so")
    wheel.check_record()
    gomp = hashlib.sha256(wheel.members[gomp_name()]).hexdigest()
    assert wheel.sbom("bundled") == {gomp_name(): gomp}
    assert {"gxx_impl_linux-64", "cmake", "setuptools", "libgomp"} <= set(wheel.sbom("build"))
    assert list(wheel.sbom("source")) == ["project"]
    code = "import made.native; print(made.native.answer())"
    assert environment.install_wheel(wheel).evaluate(code) == "42"


def test_cmake_finds_cuda_and_gives_the_same_bytes_elsewhere(made, projects, environment):
    wheel = made.build("--config=cu124").wheel()
    assert wheel.vendor_archs(r"native.*\.so") == {"sm_86"}
    assert wheel.metadata.get_all("Requires-Dist") == ["nvidia-cuda-runtime-cu12>=12.4"]
    code = "import made.native; print(made.native.answer())"
    assert environment.install_wheel(wheel).evaluate(code) == "2"
    requested = made.build("--config=cu124", "--arch=9.0+PTX").wheel()
    assert requested.vendor_archs(r"native.*\.so") == {"sm_90", "compute_90"}
    elsewhere = projects.existing()
    elsewhere.write(CMAKE)
    again = elsewhere.build("--config=cu124", "--no-cache")
    assert (again.json["compiles"], again.wheel().bytes) == (2, wheel.bytes)


def test_a_build_that_finds_no_sdk_it_knows_is_refused(made):
    error = made.build("--config=rocm6.1", expect=1).stderr
    assert "comes out with no device code, for rocm6.1" in error
    assert "  | -- Configuring done" in error


def test_a_debug_build_is_not_optimised(made):
    wheel = made.build("--debug", "--env=CFLAGS=-O3").wheel()
    assert wheel.metadata["Version"] == "2.0+cpu.debug"
    strings = wheel.readelf("--string-dump=.debug_str", r"native.*\.so")
    assert re.findall(r" -O\w", strings) == [" -O0"]


def test_it_builds_and_warns_without_user_namespaces(projects, environment):
    project = projects.existing()
    project.write(CMAKE)
    project.command = (*bubblewrap("--disable-userns"), *project.command)
    built = project.build("--no-cache")
    assert built.stderr.count("warning: user namespaces are not available") == 1
    code = "import made.native; print(made.native.answer())"
    assert environment.install_wheel(built.wheel()).evaluate(code) == "2"


OWN_COMPILER = """
import os, subprocess, sysconfig
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Own(build_ext):
    def build_extension(self, extension):
        is_rocm = os.getenv("USE_ROCM")
        compiler = ["hipcc", "kernel.hip"] if is_rocm else ["icpx", "-fsycl", "sycl.cc"]
        options = ["-shared", "-fPIC", "-I", sysconfig.get_path("include"), "own.cc"]
        os.makedirs(self.build_lib, exist_ok=True)
        subprocess.run([*compiler, *options, "-o", self.get_ext_fullpath("own")], check=True)

setup(name="own", py_modules=[], ext_modules=[Extension("own", [])], cmdclass={"build_ext": Own})
"""


@pytest.mark.parametrize(("config", "arch"), [("rocm6.1", "gfx90a"), ("xpu", "spir64")])
def test_hipcc_and_icpx_compile_and_link(projects, environment, config, arch):
    project = projects.existing()
    sources = {
        "setup.py": OWN_COMPILER,
        "own.cc": module("own", "compute()", "int compute();"),
        "kernel.hip": """
            #include <hip/hip_runtime.h>
            __global__ void kernel() {}
            int compute() { kernel<<<1, 1>>>(); return 42; }
        """,
        "sycl.cc": """
            #include <sycl/sycl.hpp>
            int compute() {
              sycl::queue queue;
              int* value = sycl::malloc_shared<int>(1, queue);
              queue.single_task([=] { *value = 42; }).wait();
              return *value;
            }
        """,
    }
    project.write(sources)
    wheel = project.build(f"--config={config}", f"--arch={arch}").wheel()
    assert wheel.vendor_archs() == {arch}
    environment.install_wheel(wheel)
    if config == "xpu":
        environment.offer_cpu_as_sycl_device()
    assert environment.evaluate("import own; print(own.answer())") == "42"


@pytest.fixture(scope="module")
def stack(projects, tmp_path_factory):
    """A wheel from git, with a submodule, and one from a folder that is built against it."""
    remotes = tmp_path_factory.mktemp("remotes")
    headers, base = Project(remotes / "headers"), Project(remotes / "base")
    headers.write({"base.h": "#define BASE 40\n"})
    commit_all(headers.folder)
    base.write(
        {"pyproject.toml": FLIT.format("base"), "base/__init__.py": "FOLDER = __path__[0]\n"}
    )
    commit_all(base.folder)
    add = ["-c", "protocol.file.allow=always", "submodule", "add"]
    git(base.folder, *add, headers.folder, "base/include")
    commit = commit_all(base.folder)
    git(base.folder, "tag", "v1.0")

    project = projects.empty()
    project.environment = git_variables()
    with (project.folder / "MODULE.bazel").open("a") as file:
        file.write(f"""
sdks = use_extension("@gpuwheel//:extensions.bzl", "sdks")
sdks.source(name = "base", git = "{base.folder}", ref = "1.0")
use_repo(sdks, "base")
""")
    top = """
        import base, os
        from setuptools import Extension, setup
        macros = [("MORE", os.environ["MORE"])]
        extension = Extension("top", ["top.c"], [base.FOLDER + "/include"], macros)
        setup(name="top", version="0.1", py_modules=[], ext_modules=[extension])
    """
    rules = """
source_wheel(name = "base", srcs = ["@base"], pure = True)
source_wheel(
    name = "top",
    srcs = glob(["top/**"]),
    deps = [":base"],
    distribution = "our-top",
    env = {"MORE": "2"},
    version = "3.1",
)
"""
    source = module("top", "BASE + MORE", "#include <base.h>")
    project.write({"BUILD": LOAD + rules, "top/setup.py": top, "top/top.c": source})
    return project, base, commit


def test_one_wheel_is_built_against_another_from_git(stack, environment):
    project, base, commit = stack
    assert "source-base is not locked. Run `pytools lock`." in project.build(expect=3).stderr
    project.run("lock", "--python=3.11")
    text = (project.folder / "pytools.lock").read_text()
    assert str(base.folder) not in text
    packages = [p for pins in json.loads(text)["sdks"].values() for p in pins["packages"]]
    assert [p["build"] for p in packages if p["ecosystem"] == "git"] == [commit]

    built = project.build()
    assert built.wheel(target="//:base").name == "base-1.0-py3-none-any.whl"
    assert commit in built.wheel(target="//:base").dist_info("sboms/gpuwheel.cdx.json")
    assert built.wheel(target="//:base").sbom("build") == {}
    wheel = built.wheel(target="//:top")
    assert wheel.name.startswith("our_top-3.1+cpu-cp311-cp311-manylinux")
    assert environment.install_wheel(wheel).evaluate("import top; print(top.answer())") == "42"
    base_wheel = built.wheel(target="//:base")
    assert wheel.sbom("build")[base_wheel.name] == base_wheel.entry["sha256"]
    assert project.build("//:top").wheel().bytes == wheel.bytes
    # Plain Bazel records nothing, and so runs the project's build as one action.
    project.run("bazel", "build", "//:top", env={"PYTOOLS_PYTHON": "3.11"})
    assert Wheel(project.folder / "bazel-bin/top" / wheel.name).payload == wheel.payload

    error = project.build("//:top", "--python=3.12", expect=3).stderr
    assert "Run `pytools lock //:base --python=3.12`" in error


def test_a_moved_tag_changes_nothing_until_it_is_locked_again(stack, tmp_path):
    project, base, _ = stack
    project.run("lock", "--python=3.11")
    base.write({"base/later.py": ""})
    commit_all(base.folder)
    git(base.folder, "tag", "--force", "v1.0")
    fetch = Project(project.folder)
    fetch.command = (project.command[0], "-m", "gpuwheel.fetch")
    fetch.environment = project.environment | {"PYTOOLS_CACHE_DIR": str(tmp_path)}
    fetch.run("source-base")
    names = {path.name for path in tmp_path.glob("sdks/source-base-*/source/base/**/*")}
    assert names == {"__init__.py", "include", "base.h"}
    project.run("lock", "--python=3.11", "--refresh=source-base")
    assert "base/later.py" in project.build("//:base").wheel().payload


def test_a_ref_that_does_not_exist_is_named(stack, tmp_path):
    project, _, _ = stack
    other = Project(tmp_path)
    other.environment = project.environment
    other.write(
        {"MODULE.bazel": (project.folder / "MODULE.bazel").read_text().replace('"1.0"', '"9"')}
    )
    assert "has no commit, branch or tag '9', nor 'v9'" in other.run("lock", expect=3).stderr


def test_conda_gives_programs_and_libraries(projects, environment):
    project = projects.existing()
    setup = """
        import subprocess
        from setuptools import Extension, setup
        flags = subprocess.check_output(["pkg-config", "--cflags", "libpng"], text=True).split()
        assert b"/conda/lib" in subprocess.check_output(["libpng-config", "--libdir"])
        extension = Extension("png", ["png.cc"], libraries=["png"], extra_compile_args=flags)
        setup(name="png", version="1", py_modules=[], ext_modules=[extension])
    """
    # This constructor is newer than manylinux_2_28's C++ runtime, and conda's has it.
    answer = "png_access_version_number() / 100 + std::ostringstream().str().size()"
    source = module("png", answer, "#include <png.h>\n#include <sstream>")
    settings = '[tool.pytools]\nconda = ["libpng 1.6.*", "libstdcxx", "zlib"]\n'
    project.write({"setup.py": setup, "png.cc": source, "pyproject.toml": settings})
    wheel = project.build().wheel()
    assert any(re.fullmatch(r"png.libs/libpng16-\w{8}.so.16", name) for name in wheel.payload)
    assert int(re.search(r"manylinux_2_(\d+)", wheel.name)[1]) <= 28
    assert "PNG Reference Library License" in wheel.dist_info("licenses/bundled/libpng/LICENSE")
    assert any(re.search(r"licenses/bundled/.*/RUNTIME\.LIBRARY", name) for name in wheel.members)
    assert environment.install_wheel(wheel).evaluate("import png; print(png.answer())") == "106"


def test_condas_cuda_packages_are_those_of_each_config(projects):
    project = projects.existing()
    setup = """
        import os
        from setuptools import Extension, setup
        headers = os.environ["CUDA_HOME"] + "/include"
        extension = Extension("a", ["a.c"], include_dirs=[headers], libraries=["cudart"])
        setup(name="a", version="1", py_modules=[], ext_modules=[extension])
    """
    source = module("a", "cudaProfilerStart()", "#include <cuda_profiler_api.h>")
    project.write({"setup.py": setup, "a.c": source})

    def release(config):
        built = project.build(f"--config={config}", "--conda=cuda-profiler-api")
        assert "libcudart.so.12" in built.wheel().readelf("--dynamic")
        components = json.loads(built.wheel().dist_info("sboms/gpuwheel.cdx.json"))["components"]
        return {each["version"][:4] for each in components if each["name"] == "cuda-profiler-api"}

    assert [release("cu124"), release("cu128")] == [{"12.4"}, {"12.8"}]


def test_a_pure_sdist_is_built_once_with_no_label(projects, tmp_path):
    source = Project(tmp_path / "pure-1.0")
    elsewhere = f'[tool.pytools]\nout = "{tmp_path}/elsewhere"\n'
    source.write(
        {"pyproject.toml": FLIT.format("pure") + elsewhere, "pure.py": "", "BUILD": "not Starlark"}
    )
    project = projects.existing(shutil.make_archive(source.folder, "gztar", tmp_path, "pure-1.0"))
    built = project.build(project.path, "--config=cu124,rocm6.1", "--python=3.11,3.12")
    assert built.json["compiles"] == 0
    assert built.wheel().entry["path"] == "dist/pure-1.0-py3-none-any.whl"
    project.path.write_bytes(project.path.read_bytes()[:100])
    assert "cannot unpack" in project.build(project.path, expect=2).stderr


def test_a_checkout_gets_its_version_and_data_from_git(projects):
    project = projects.existing()
    pyproject = """
        [build-system]
        requires = ["setuptools", "setuptools-scm"]
        [project]
        name = "tagged"
        dynamic = ["version"]
        [tool.setuptools_scm]
    """
    names = ["src/tagged/__init__.py", "src/tagged/data.json", ".vscode/settings.json"]
    project.write({"pyproject.toml": pyproject} | dict.fromkeys(names, "{}"))
    (project.folder / "link").symlink_to("src")
    commit_all(project.folder)
    git(project.folder, "tag", "v4.2")
    wheel = project.build().wheel()
    assert wheel.name == "tagged-4.2-py3-none-any.whl"
    assert wheel.payload == ["tagged/__init__.py", "tagged/data.json"]


def test_extensions_take_the_place_of_those_of_setup_py(projects, environment):
    project = projects.empty()
    rules = """
load("@gpuwheel//:defs.bzl", "py_extension")
py_extension(name = "ours", srcs = ["p/m.c"], copts = ["-DBY=42"], module = "pk.m")
source_wheel(name = "wheel", srcs = glob(["p/**"]), extensions = [":ours"])
"""
    setup = """
        from setuptools import Extension, setup
        own = Extension("pk.m", ["m.c"], define_macros=[("BY", "1")])
        setup(name="pk", version="1", packages=["pk"], ext_modules=[own])
    """
    files = {"setup.py": setup, "m.c": module("m", "BY"), "pk/__init__.py": ""}
    project.write({"BUILD": LOAD + rules})
    project.write(files, "p")
    project.run("lock", "--python=3.11")
    built = project.build()
    assert built.json["compiles"] == 1
    code = "import pk.m; print(pk.m.answer())"
    assert environment.install_wheel(built.wheel()).evaluate(code) == "42"
    project.write({"setup.py": setup.replace('"pk.m"', '"pk.n"')}, "p")
    assert "declares the extensions ['pk.n']" in project.build(expect=2).stderr
