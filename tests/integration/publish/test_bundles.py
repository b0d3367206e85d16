"""wheel_bundle, over small wheels of each kind."""

import json
import zipfile
from pathlib import Path

import pytest
import yaml

from gpuwheel.common.files import sha256_of
from support.file_server import serving
from support.git import commit_all, git, git_variables
from support.project import Project
from support.sdks import ROOT, archive, run
from support.setup_projects import FLIT
from support.small_wheels import add_wheel, package_of

pytestmark = pytest.mark.slow

SOURCES = """
sdks = use_extension("@gpuwheel//:extensions.bzl", "sdks")
sdks.source(name = "base", git = "{}", pin = "pins/base.txt")
sdks.source(name = "markup", wheel = "markupsafe", pin = "pins/markup.txt")
use_repo(sdks, "base", "markup")
"""
BUILD = """
load("@gpuwheel//:defs.bzl", "repacked_wheel", "source_wheel", "wheel_bundle")
source_wheel(name = "base", srcs = ["@base"], pure = True, tags = ["manual"])
repacked_wheel(name = "six", upstream = "six==1.17.0", tags = ["manual"])
wheel_bundle(
    name = "stack",
    configs = ["cpu", "cu124"],
    wheels = [":base", ":six", "{}"] + select({{
        "@gpuwheel//:is_cpu": ["@markup"],
        "//conditions:default": [],
    }}),
)
"""
PUBLIC_WHEEL = """gpu_wheel(name = "wheel", pyproject = "pyproject.toml", deps = [":native"],
    configs = ["cpu"], visibility = ["//visibility:public"])"""
RUN = {
    "GITHUB_RUN_ID": "77",
    "GITHUB_RUN_NUMBER": "5",
    "GITHUB_RUN_ATTEMPT": "2",
    "SOURCE_DATE_EPOCH": "1700000000",
}
STACK = "dist/stack-cpu-py3.11"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("remotes") / "it's $(base)")
    made.write({"pyproject.toml": FLIT.format("base"), "base.py": ""})
    made.commit = commit_all(made.folder)
    git(made.folder, "tag", "v1.0")
    return made


@pytest.fixture(scope="module")
def project(projects, base):
    made = projects.empty()
    made.environment = git_variables()
    made.small = add_wheel(made, wheel=PUBLIC_WHEEL)
    with (made.folder / "MODULE.bazel").open("a") as file:
        file.write(SOURCES.format(base.folder))
    # As upstream's pin files do, the first leaves out its tag's v.
    made.write({"pins/base.txt": "1.0\n", "pins/markup.txt": "3.0.2\n"})
    made.write({"BUILD": BUILD.format(made.small), ".gitignore": "dist\nbazel-*\n"})
    made.run("lock", "--upstream=six==1.17.0", "--python=3.11")
    made.commit = commit_all(made.folder)
    return made


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_has_each_wheels_hash_kind_and_origin(project, base):
    built = project.build("//:stack", env=RUN)
    cell = {"target": "//:stack", "config": "cpu", "python": "3.11", "torch": None}
    assert built.json["bundles"] == [{"path": STACK} | cell]
    folder = project.folder / STACK
    manifest = manifest_of(folder)
    wheels = {each["name"]: each for each in manifest.pop("wheels")}
    run_ids = {"id": "77", "number": "5", "attempt": "2"}
    assert manifest == cell | {"format": 1, "date": "20231114", "run": run_ids, "failed": []}
    assert {name: (each["version"], each["kind"]) for name, each in wheels.items()} == {
        "base": ("1.0", "built"),
        "six": ("1.17.0", "repacked"),
        "small": ("1.0+cpu", "built"),
        "markupsafe": ("3.0.2", "prebuilt"),
    }
    hashes = {path.name: sha256_of(path) for path in folder.glob("*.whl")}
    assert {each["file"]: each["sha256"] for each in wheels.values()} == hashes
    assert {wheel.name: wheel.entry["sha256"] for wheel in built.wheels} == hashes
    lock = (project.folder / "pytools.lock").read_text()
    assert wheels["markupsafe"]["sha256"] == wheels["markupsafe"]["origin"]["sha256"]
    assert all(wheels[name]["origin"]["sha256"] in lock for name in ("base", "six", "markupsafe"))

    printed = run("/bin/sh", "-ac", ". ./.env; env -0", cwd=folder, env={})
    variables = dict(line.split("=", 1) for line in printed.split("\0")[:-1])
    expected = {key: value for key, value in RUN.items() if key.startswith("GITHUB")} | {
        "TIMESTAMP": "20231114",
        "PYTHON_VERSION": "3.11",
        "BASE_REPO": str(base.folder),
        "BASE_COMMIT_ID": base.commit,
        "SMALL_COMMIT_ID": project.commit,
        "SIX_REPO": "pkg:pypi/six@1.17.0?file_name=six-1.17.0-py2.py3-none-any.whl",
        "MARKUPSAFE_COMMIT_ID": "sha256:" + wheels["markupsafe"]["sha256"],
    }
    assert expected.items() <= variables.items()


def test_another_run_changes_no_wheel_and_plain_bazel_gives_the_same(project):
    project.build("//:stack", env=RUN)
    first = contents(project.folder / STACK)
    project.build("//:stack", env={"GITHUB_RUN_ID": "78"})
    second = contents(project.folder / STACK)
    assert {name for name in first if first[name] != second[name]} == {".env", "manifest.json"}
    project.run("bazel", "build", "//:stack", env=RUN | {"PYTOOLS_PYTHON": "3.11"})
    assert contents(project.folder / "bazel-bin/stack" / Path(STACK).name) == first


def test_each_cell_has_a_folder_and_is_tested_as_a_whole(project):
    command = "--test-command=python -c 'import base, six, small'"
    tested = project.test("//:stack", "--config=cpu,cu124", command)
    assert [(each["path"], each["status"]) for each in tested.json["tests"]] == [
        (STACK, "passed"),
        ("dist/stack-cu124-py3.11", "passed"),
    ]
    wheels = manifest_of(project.folder / "dist/stack-cu124-py3.11")["wheels"]
    assert [each["version"] for each in wheels] == ["1.0", "1.17.0", "1.0+cpu"]


def test_keep_going_delivers_what_built_and_names_what_did_not(project):
    project.build("//:stack", "--out=dist/going")
    folder = project.folder / "dist/going" / Path(STACK).name
    (folder / "mine-1-py3-none-any.whl").touch()
    before = contents(folder)
    source = project.folder / package_of(project.small) / "answer.c"
    good = source.read_text()
    source.write_text("syntax error")
    try:
        project.build("//:stack", "--out=dist/going", expect=1)
        assert contents(folder) == before
        going = project.build("//:stack", "--out=dist/going", "--keep-going", expect=1)
    finally:
        source.write_text(good)
    assert [cell["target"] for cell in going.json["failed"]] == [project.small]
    assert f"not built: {project.small} (cpu, Python 3.11)" in going.stderr
    assert manifest_of(folder)["failed"] == [project.small]
    names = sorted(path.name.split("-")[0].lower() for path in folder.glob("*.whl"))
    assert names == ["base", "markupsafe", "mine", "six"]


def test_a_changed_pin_must_be_locked(project):
    project.write({"pins/markup.txt": "3.0.1"})
    try:
        error = project.build("//:stack", expect=3).stderr
    finally:
        project.write({"pins/markup.txt": "3.0.2\n"})
    assert "markupsafe==3.0.1 is not locked" in error


def test_a_bundles_extensions_fit_the_torch_that_it_holds(projects):
    project = projects.empty()
    library = 'gpu_library(name = "lib", srcs = ["answer.c"], deps = ["@gpuwheel//:torch"])\n'
    small = add_wheel(project, library, wheel=PUBLIC_WHEEL.replace('"cpu"', '"cpu", "xpu"'))
    rule = f'wheel_bundle(name = "stack", torch = "2.11.0", wheels = ["{small}"])'
    project.write({"BUILD": f'load("@gpuwheel//:defs.bzl", "wheel_bundle")\n{rule}\n'})
    project.run("lock", "//:stack", "--config=xpu")

    tested = project.test("//:stack", "--config=xpu")
    assert [each["status"] for each in tested.json["tests"]] == ["passed"]
    assert "stands in" not in tested.stderr
    wheels = manifest_of(project.folder / "dist/stack-xpu-py3.11-torch2.11.0")["wheels"]
    assert [each["version"] for each in wheels] == ["2.11.0", "1.0+cpu"]

    refused = project.build("//:stack", "--config=cu128", expect=2).stderr
    assert "built for CUDA 13.0. Give cu128 a `torch-index`" in refused
    plain = project.run("bazel", "build", "//:stack", "--config=cu128", expect=1).stderr
    assert "no cell of 'stack' can have torch 2.11.0" in plain


def test_a_project_can_lock_a_configs_own_torch(projects, tmp_path):
    """The index has a few files of PyPI's torch, under an XPU build's name."""
    wheel = tmp_path / "torch/torch-2.5.0+xpu-cp311-cp311-linux_x86_64.whl"
    wheel.parent.mkdir()
    read = ["share/cmake/Torch/TorchConfig.cmake", "lib/libc10.so", "lib/libtorch_python.so"]
    read += ["include/pybind11/pybind11.h", "utils/cpp_extension.py"]
    with (
        zipfile.ZipFile(archive("torch", "torch-2.5.0")) as real,
        zipfile.ZipFile(wheel, "w") as ours,
    ):
        ours.writestr("torch/version.py", "cuda = None\n")
        ours.writestr("torch-2.5.0+xpu.dist-info/METADATA", "Name: torch\nVersion: 2.5.0+xpu\n")
        for name in read:
            ours.writestr(f"torch/{name}", real.read(f"torch/{name}"))
    (wheel.parent / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    project = projects.empty()
    small = add_wheel(project, wheel=PUBLIC_WHEEL)
    rule = f'wheel_bundle(name = "stack", configs = ["xpu"], torch = "2.5.0", wheels = ["{small}"])'
    with serving(tmp_path) as server:
        settings = f'[tool.pytools.configs.xpu]\ntorch-index = "{server.address}"\n'
        build_file = f'load("@gpuwheel//:defs.bzl", "wheel_bundle")\n{rule}\n'
        project.write({"pyproject.toml": settings, "BUILD": build_file})
        assert "pytools lock" in project.build("//:stack", expect=3).stderr
        project.run("lock", "//:stack")
        project.build("//:stack")
    folder = project.folder / "dist/stack-xpu-py3.11-torch2.5.0"
    assert (folder / wheel.name).read_bytes() == wheel.read_bytes()
    torch = manifest_of(folder)["torch"]
    assert (torch["build"], torch["index"]) == ("xpu", "torch-index")


def test_the_nightly_workflow_names_its_artifact_from_the_env_file(project, tmp_path):
    steps = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())["jobs"]["stack"][
        "steps"
    ]
    (script,) = [step["run"] for step in steps if step.get("id") == "name"]
    project.build("//:stack", f"--out={tmp_path}/dist", env=RUN)
    run("/bin/bash", "-ec", script, cwd=tmp_path, env={"GITHUB_OUTPUT": "output"})
    assert (tmp_path / "output").read_text() == "artifact=torch-stack-xpu-py3.11-20231114\n"
