"""One wheel for many releases of torch."""

import shutil

import pytest

from support.libraries import calling
from support.sdks import ROOT
from support.small_wheels import WHEEL, add_wheel

pytestmark = pytest.mark.slow

RELEASES = ["2.10.0", "2.11.0", "2.12.0"]
STABLE_WHEEL = WHEEL.replace("deps", 'stable_torch = "2.10", deps')
SETUP_PY = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension

    extension = CppExtension(
        "stable_op._ops", {sources}, py_limited_api=True, extra_compile_args={{"cxx": {flags}}}
    )
    setup(
        name="stable-op",
        version="1",
        packages=["stable_op"],
        ext_modules=[extension],
        cmdclass={{"build_ext": BuildExtension.with_options(no_python_abi_suffix=True)}},
        options={{"bdist_wheel": {{"py_limited_api": "cp310"}}}},
    )
"""


def verdicts(tested):
    return [(each["torch"], each["status"]) for each in tested.json["tests"]]


def library_of(source):
    return f'gpu_library(name = "lib", srcs = ["{source}"], deps = ["@gpuwheel//:torch"])\n'


@pytest.fixture(scope="module")
def example(projects):
    return projects.example("stable_op")


def test_the_example_is_built_once_and_is_right_under_three_releases(example):
    tested = example.test()
    wheel = tested.wheel(python=None, torch=None)
    assert wheel.name.startswith("stable_op-0.1.0+cpu-cp310-abi3-manylinux")
    assert wheel.metadata.get_all("Requires-Dist") == ["torch>=2.10"]
    assert verdicts(tested) == [(release, "passed") for release in RELEASES]
    assert tested.json["compiles"] == 1
    assert example.build("--torch=2.10", "--python=3.13").wheel().bytes == wheel.bytes


def test_its_cuda_wheel_brings_its_own_runtime_and_loads_beside_a_newer_torch(example):
    tested = example.test("--config=cu130", "--arch=9.0", "--python=3.11,3.12", "--torch=2.10,2.11")
    wheel = tested.wheel()
    assert wheel.vendor_archs() == {"sm_90"}
    requires = sorted(wheel.metadata.get_all("Requires-Dist"))
    assert requires[0].startswith("nvidia-cuda-runtime")
    assert requires[1:] == ["torch>=2.10"]
    # PyPI's torch 2.10 is for CUDA 12.
    assert verdicts(tested) == [("2.10.0", "not-tested"), ("2.11.0", "passed")] * 2


def test_plain_bazel_gives_that_one_wheel_too(example):
    flags = ["--@gpuwheel//:python=3.11,3.12", "--@gpuwheel//:torch=2.11.0,2.10.0"]
    example.run("bazel", "build", "//:wheel", *flags)
    (path,) = (example.folder / "bazel-bin/wheel").iterdir()
    assert path.read_bytes() == example.build().wheel().bytes


def test_an_older_torch_is_skipped(example):
    (skipped,) = example.build("--torch=2.5.0,2.10").json["skipped"]
    assert skipped["reason"] == "its `stable_torch` needs torch 2.10 or newer"


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("_ZN2at15get_num_threadsEv", "does not keep to torch's stable ABI: it uses _ZN2at15"),
        ("torch_from_blob", "uses torch_from_blob, which torch 2.10 lacks"),
    ],
)
def test_a_symbol_beyond_the_floors_stable_abi_fails_the_audit(project, symbol, message):
    code = calling(symbol) + "const char* answer(void) { call(); return 0; }"
    target = add_wheel(
        project, library_of("answer.c"), wheel=STABLE_WHEEL, files={"answer.c": code}
    )
    assert message in project.build(target, "--torch=2.11", expect=4).stderr


@pytest.mark.parametrize(
    ("oldest", "message"),
    [("2.8", "a minor release from 2.9 on"), ("2.99", "Run `pytools lock --torch=2.99`")],
)
def test_a_floor_that_cannot_be_checked_is_refused(projects, oldest, message):
    project = projects.empty()
    add_wheel(project, library_of("answer.c"), wheel=STABLE_WHEEL.replace("2.10", oldest))
    assert message in project.build(expect=(1, 2)).stderr


def unchanged_project(projects, flags, sources=("csrc/swish.cc",)):
    project = projects.existing()
    for folder in ("csrc", "stable_op", "tests"):
        shutil.copytree(ROOT / "examples/stable_op" / folder, project.folder / folder)
    project.write({"setup.py": SETUP_PY.format(flags=flags, sources=list(sources))})
    return project


@pytest.mark.parametrize(
    "flag",
    ['"-DTORCH_TARGET_VERSION=0x020a000000000000"', '"-DTORCH_TARGET_VERSION=%#x" % (522 << 48)'],
)
def test_an_unchanged_project_that_targets_the_stable_abi_gets_one_wheel(projects, flag):
    project = unchanged_project(projects, f"[{flag}]")
    tests = ["--test-command=pytest tests", "--test-requires=pytest", "--test-sources=tests"]
    tested = project.test("--torch=2.10,2.12", *tests)
    wheel = tested.wheel(torch=None)
    assert wheel.name.startswith("stable_op-1+cpu-cp310-abi3-")
    assert wheel.metadata.get_all("Requires-Dist") == ["torch>=2.10"]
    assert verdicts(tested) == [("2.10.0", "passed"), ("2.12.0", "passed")]


def test_init_gives_it_a_floor_to_which_its_build_is_then_held(projects):
    project = unchanged_project(projects, '["-DTORCH_TARGET_VERSION=0x020a000000000000"]')
    project.run("init", "--config=cpu", "--torch=2.10,2.11", "--python=3.11")
    assert 'stable_torch = "2.10"' in (project.folder / "BUILD").read_text()
    wheel = projects.adopt(project).build().wheel()
    assert wheel.metadata.get_all("Requires-Dist") == ["torch>=2.10"]
    project.write({"setup.py": SETUP_PY.format(flags=[], sources=["csrc/swish.cc"])})
    assert "is compiled for torch 2.11" in project.build("--torch=2.11", expect=2).stderr


def test_a_project_that_only_mentions_the_macro_stays_with_its_release(projects):
    project = unchanged_project(projects, "[]")
    with (project.folder / "setup.py").open("a") as setup_py:
        setup_py.write("# One day: -DTORCH_TARGET_VERSION=0x020a000000000000\n")
    wheel = project.build("--torch=2.11").wheel()
    assert wheel.metadata.get_all("Requires-Dist") == ["torch==2.11.*"]


def test_so_does_one_that_requires_the_torch_that_it_was_built_with(projects):
    project = unchanged_project(projects, '["-DTORCH_TARGET_VERSION=0x020a000000000000"]')
    setup_py = project.folder / "setup.py"
    pin = 'install_requires=["torch==" + __import__("torch").__version__.partition("+")[0]], name='
    setup_py.write_text(setup_py.read_text().replace("name=", pin))
    built = project.build("--torch=2.10,2.11", "--local-version={config}.torch{torch}")
    assert [wheel.entry["torch"] for wheel in built.wheels] == RELEASES[:2]


def test_the_index_tells_its_users_where_to_get_torch(example, tmp_path):
    example.run("index", example.build().wheel().path, f"--out={tmp_path}")
    assert "pip install 'torch>=2.10' --index-url" in (tmp_path / "index.html").read_text()
