"""Labels without device code, and what a project's own wheel keeps on its way to an index."""

import re

import pytest

from support.setup_projects import module
from support.small_wheels import add_wheel

pytestmark = pytest.mark.slow

# Its own build_extension() makes it one of the projects whose commands cannot be foreseen.
SETUP = """
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Own(build_ext):
    def build_extension(self, extension):
        super().build_extension(extension)

setup(
    name="jit",
    version="1",
    packages=["jit"],
    package_data={{"jit": ["bin/*"]}},
    scripts=["no-shebang"],
    ext_modules=[Extension("jit.native", ["native.c"], libraries=["dl"], py_limited_api={})],
    cmdclass={{"build_ext": Own}},
)
"""
SETUP_CFG = """
[build_ext]
rpath = $ORIGIN/plugins:/opt/build
[bdist_wheel]
build_number = 7
py_limited_api = cp310
"""
OPENS_NVRTC = module("native", '!dlopen("libnvrtc.so.99", RTLD_NOW)', "#include <dlfcn.h>")


@pytest.fixture(scope="module")
def project(projects):
    return projects.existing()


def write_jit(project, code=OPENS_NVRTC, limited_api=True):
    files = {"setup.py": SETUP.format(limited_api), "setup.cfg": SETUP_CFG, "native.c": code}
    files |= {"jit/__init__.py": "", "no-shebang": "echo 1", "jit/bin/helper": "echo 2"}
    project.write(files | {"jit/bin/template": "#!/bin/sh\n"})
    (project.folder / "jit/bin/helper").chmod(0o755)


def test_a_wheel_that_opens_nvrtc_keeps_its_label_modes_build_tag_and_runpath(project, tmp_path):
    write_jit(project)
    tested = project.test("--config=cu124", "--arch=9.0", f"--out={tmp_path / 'dist'}")
    assert [status for status, _ in tested.verdicts] == ["passed"]
    wheel = tested.wheel()
    assert wheel.name.startswith("jit-1+cu124-7-cp310-abi3-manylinux")
    assert wheel.entry["archs"] == []
    assert "\nBuild: 7\n" in wheel.dist_info("WHEEL")
    assert {name: wheel.modes[name] for name in wheel.payload} == {
        "jit-1+cu124.data/scripts/no-shebang": 0o755,
        "jit/__init__.py": 0o644,
        "jit/bin/helper": 0o755,
        "jit/bin/template": 0o644,
        "jit/native.abi3.so": 0o755,
    }
    assert re.findall(r"path: \[(.*)\]", wheel.readelf("--dynamic")) == ["$ORIGIN/plugins"]
    project.run("verify", wheel.path)
    project.run("index", wheel.path, f"--out={tmp_path / 'site'}")
    assert (tmp_path / "site/cu124/jit" / wheel.name).read_bytes() == wheel.bytes


def test_a_cpu_only_binary_and_a_tag_that_promises_too_much_are_refused(project, tmp_path):
    out = f"--out={tmp_path / 'dist'}"
    write_jit(project, module("native", "1"))
    assert "no device code, for cu124" in project.build("--config=cu124", out, expect=1).stderr
    write_jit(project, limited_api=False)
    assert "cp310-abi3 promises Python 3.10" in project.build(out, expect=4).stderr
    assert not (tmp_path / "dist").exists()


def test_a_project_that_is_pure_by_design_gives_a_pure_wheel_and_a_warning(projects):
    project = projects.existing()
    setup = "from setuptools import setup\nsetup(name='a', version='1', py_modules=['a'], ext_modules=[])"  # noqa: E501
    project.write({"setup.py": setup, "a.py": "", "old/k.cu": "__global__ void k() {}"})
    built = project.build("--config=cu124")
    assert built.wheel().name == "a-1-py3-none-any.whl"
    assert "warning: the project did not build old/k.cu" in built.stderr


def test_a_gpu_wheel_with_no_kernel_earns_its_label_only_by_calling_nvrtc(projects):
    project = projects.empty()
    library = 'gpu_library(name = "lib", srcs = ["answer.c"], deps = ["@gpuwheel//:nvrtc"])\n'
    code = "#include <nvrtc.h>\nconst char* answer(void) { return nvrtcGetErrorString(0); }"
    target = add_wheel(project, library, files={"answer.c": code})
    wheel = project.build(target, "--config=cu124").wheel()
    assert (wheel.metadata["Version"], wheel.entry["archs"]) == ("1.0+cu124", [])
    project.run("verify", wheel.path)
    unused = project.build(add_wheel(project, library), "--config=cu124", expect=4)
    assert "neither device code for it nor a use of its runtime" in unused.stderr


def test_a_bundle_keeps_a_build_tag(projects):
    project = projects.empty()
    rules = """
        load("@gpuwheel//:defs.bzl", "source_wheel", "wheel_bundle")
        source_wheel(name = "a", srcs = glob(["a/*"]), pure = True)
        wheel_bundle(name = "all", wheels = [":a"])
    """
    setup = "from setuptools import setup\nsetup(name='a', version='1', py_modules=['a'])"
    files = {"a/setup.py": setup, "a/setup.cfg": "[bdist_wheel]\nbuild_number = 7", "a/a.py": ""}
    project.write(files | {"BUILD": rules})
    project.run("lock", "--python=3.11")
    project.build("//:all")
    (manifest,) = project.folder.glob("dist/*/manifest.json")
    assert '"file": "a-1-7-py3-none-any.whl"' in manifest.read_text()
    assert "a-1-7-py3-none-any.whl" in project.run("verify", "dist").stdout
