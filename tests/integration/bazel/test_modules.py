"""Projects with Bazel modules, rules and toolchains of their own."""

import sys
import tarfile

import pytest

from gpuwheel.common.paths import cache_dir
from support.file_server import serving
from support.registries import add_bazels_own_modules, add_module
from support.sdks import ROOT, run, sdk
from support.servers import free_port
from support.small_wheels import EXTENSION, LOAD, MODULE, PRINT_ANSWER, PYPROJECT, WHEEL, add_wheel

pytestmark = pytest.mark.slow

GREETING = {
    "MODULE.bazel": """
        module(name = "greeting", version = "1.0")
        bazel_dep(name = "rules_cc", version = "0.0.11")
    """,
    "BUILD": """
        load("@rules_cc//cc:cc_library.bzl", "cc_library")
        cc_library(name = "greeting", srcs = ["greeting.c"], visibility = ["//visibility:public"])
    """,
    "greeting.c": 'const char* answer(void) { return "from the registry"; }',
}
USES_GREETING = 'alias(name = "lib", actual = "@greeting")\n'
# A later rules_python, whose py_wheel leaves a mark and whose wheel tool cannot run here.
RULES_PYTHON = {
    "MODULE.bazel": 'module(name = "rules_python", version = "1.99.0", compatibility_level = 1)\n'
    'bazel_dep(name = "bazel_skylib", version = "1.7.1")\n',
    "tools/BUILD.bazel": 'fail("the vendor\'s wheel tool")',
}
BOTH_BAZELS = ["8.7.0", "7.7.1"]


def depend_on(project, **modules):
    with (project.folder / "MODULE.bazel").open("a") as file:
        for name, version in modules.items():
            print(f'bazel_dep(name = "{name}", version = "{version}")', file=file)


def add_flag(project, line):
    with (project.folder / ".bazelrc").open("a") as file:
        print(line, file=file)


def redirect_the_central_registry(project, host):
    """Bazel's own setting for mirrors. It also blocks every host but loopback."""
    project.write(
        {
            "downloader.cfg": f"rewrite bcr.bazel.build/(.*) http://{host}/$1\nblock *\n"
            "allow 127.0.0.1\n"
        }
    )
    add_flag(project, "common --experimental_downloader_config=downloader.cfg")


@pytest.fixture
def registry(tmp_path):
    with serving(tmp_path / "registry") as server:
        server.folder = tmp_path / "registry"
        add_module(server, "greeting", "1.0", GREETING)
        yield server


@pytest.mark.parametrize("bazel", BOTH_BAZELS)
def test_a_project_with_its_own_modules_gets_the_central_registry(
    projects, registry, environment, bazel
):
    add_bazels_own_modules(registry)
    older = sdk("bazel-registry") / "sources/rules_python-0.40.0"
    rule = (older / "python/private/py_wheel.bzl").read_text()
    marked = {"python/private/py_wheel.bzl": rule.replace("Building wheel", "1.99 assembles")}
    add_module(registry, "rules_python", "1.99.0", RULES_PYTHON | marked, like=older)
    project = projects.empty()
    project.write({".bazelversion": bazel})
    redirect_the_central_registry(project, registry.address.removeprefix("http://"))
    depend_on(project, greeting="1.0", rules_python="1.99.0")
    target = add_wheel(project, USES_GREETING)

    assert "Missing checksum for registry file" in project.build("--offline", expect=2).stderr
    assert registry.paths == []

    wheel = project.build("--", "--subcommands")
    assert "1.99 assembles" in wheel.stderr
    assert environment.install_wheel(wheel.wheel()).evaluate(PRINT_ANSWER) == "from the registry"
    assert "/modules/bazel_skylib/1.7.1/MODULE.bazel" in registry.paths
    lock = (project.folder / "MODULE.bazel.lock").read_text()
    assert "modules/greeting/1.0" in lock
    assert not [path for path in (cache_dir(), ROOT, project.folder) if str(path) in lock]

    project.run("bazel", "shutdown")
    registry.paths.clear()
    assert project.build(target, "--offline").wheel().bytes == wheel.wheel().bytes
    assert registry.paths == []


def test_a_module_that_is_only_ours_and_empty_says_so(projects, registry):
    project = projects.empty()
    add_flag(project, f"common --registry={registry.address}")
    depend_on(project, zlib="1.3.1.bcr.5")
    refused = project.run("bazel", "build", "@zlib", expect=1).stderr
    assert "the zlib of gpuwheel's locked registry is empty" in refused


def test_an_sdist_holds_the_lock_of_the_projects_modules(projects, registry, tmp_path):
    project = projects.empty()
    add_flag(project, f"common --registry={registry.address}")
    depend_on(project, greeting="1.0")
    build_file = LOAD + USES_GREETING + EXTENSION + WHEEL
    project.write({"BUILD": build_file, "module.c": MODULE, "pyproject.toml": PYPROJECT})
    project.run("fetch", "--python=3.11")
    hook = "import sys, gpuwheel.backend as b; b.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", hook, tmp_path, cwd=project.folder)
    with tarfile.open(tmp_path / "small-1.0.tar.gz") as archive:
        assert "small-1.0/MODULE.bazel.lock" in archive.getnames()


@pytest.mark.parametrize("bazel", BOTH_BAZELS)
def test_a_companys_registry_need_hold_only_its_own_modules(projects, registry, environment, bazel):
    project = projects.empty()
    project.write({".bazelversion": bazel})
    add_flag(project, f"build --registry={registry.address}")
    depend_on(project, greeting="1.0")
    add_wheel(project, USES_GREETING)
    installed = environment.install_wheel(project.build().wheel())
    assert installed.evaluate(PRINT_ANSWER) == "from the registry"


def test_a_registry_that_is_out_of_reach_is_named_with_the_modules_that_need_it(projects):
    project = projects.empty()
    redirect_the_central_registry(project, f"127.0.0.1:{free_port()}")
    depend_on(project, googletest="1.15.2")
    add_wheel(project)
    assert "which this project needs for googletest" in project.build(expect=3).stderr


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    depend_on(made, rules_python="0.22.1")
    return made


def test_a_build_file_for_bazel_7_works_under_8(project):
    rules = """
        load("@rules_python//python:defs.bzl", "py_runtime_pair")
        cc_library(name = "lib", srcs = ["answer.c"] + glob(["none/*.c"]))
        filegroup(name = "group", srcs = ["helper.py"], data = ["more.txt"])
        py_library(name = "helper", srcs = [":group"], data = ["table.txt"], imports = ["."])
        py_library(name = "python", srcs = ["tool.py"], deps = [":helper"])
        py_test(name = "test", srcs = ["tool.py"], main = "tool.py", size = "small")
        test_suite(name = "tests", tests = [":test"])
        java_library(name = "java", srcs = ["A.java"])
        sh_binary(name = "script", srcs = ["script.sh"])
    """
    files = dict.fromkeys(["helper.py", "more.txt", "table.txt", "tool.py"], "")
    wheel = WHEEL.replace('":native"', '":native", ":python"')
    target = add_wheel(project, rules, wheel=wheel, files=files | {"script.sh": "echo ran"})
    package = target.removesuffix(":wheel")
    (project.folder / package[2:] / "script.sh").chmod(0o755)
    built = project.build(target)
    assert set(files) <= set(built.wheel().payload)
    assert "WARNING" not in built.stderr
    project.run("bazel", "build", f"{package}:script")
    refused = project.run("bazel", "build", f"{package}:tests", expect=1).stderr
    assert 'py_test needs the real rules_python. Add `bazel_dep(name = "rules_python"' in refused


def test_a_wheel_gets_type_stubs_and_no_package_from_pip(project):
    like_pip_parse = """
        py_library(
            name = "pkg", srcs = ["site-packages/six.py"], pyi_srcs = ["site-packages/six.pyi"],
            tags = ["pypi_name=six"], visibility = ["//visibility:public"],
        )
    """
    six = dict.fromkeys(["site-packages/six.py", "site-packages/six.pyi"], "")
    project.write(six | {"MODULE.bazel": 'module(name = "six")', "BUILD": like_pip_parse}, "six")
    depend_on(project, six="")
    with (project.folder / "MODULE.bazel").open("a") as file:
        print('local_path_override(module_name = "six", path = "six")', file=file)
    rules = """
        py_library(name = "inner", srcs = ["a.py"], pyi_srcs = ["a.pyi"], deps = ["@six//:pkg"])
        py_library(name = "unshipped", pyi_srcs = ["b.pyi"], srcs = ["b.py"])
        genrule(name = "made", srcs = [":unshipped"], outs = ["made.py"], cmd = "touch $@")
        py_library(name = "outer", srcs = [":made"], deps = [":inner"])
    """
    wheel = WHEEL.replace(":native", ":outer")
    target = add_wheel(
        project, rules, "", wheel, files=dict.fromkeys(["a.py", "a.pyi", "b.py", "b.pyi"], "")
    )
    assert project.build(target).wheel().payload == ["a.py", "a.pyi", "made.py"]


def test_the_projects_cpp_toolchain_serves_its_own_targets_and_not_our_wheels(project):
    theirs = """
        load(":broken.bzl", "broken")
        broken(name = "broken")
        toolchain(
            name = "toolchain", toolchain = ":broken",
            toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
        )
    """
    broken = 'def _impl(ctx):\n    fail("their toolchain")\nbroken = rule(_impl)\n'
    project.write({"BUILD": theirs, "broken.bzl": broken}, "theirs")
    with (project.folder / "MODULE.bazel").open("a") as file:
        print('register_toolchains("//theirs:toolchain")', file=file)
    target = add_wheel(project, 'cc_library(name = "lib", srcs = ["answer.c"])\n')
    assert project.build(target).wheels
    library = target.replace(":wheel", ":lib")
    assert "their toolchain" in project.run("bazel", "build", library, expect=1).stderr
