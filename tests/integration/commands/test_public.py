"""All that is public. It is permanent: add to these lists with care, and take nothing out."""

import ast
import json
import re

from gpuwheel import backend
from gpuwheel.cli.main import pytools
from gpuwheel.project.settings.model import PACKAGE_SETTINGS, ROW_KEYS, SETTINGS
from gpuwheel.project.settings.values import DOWNLOAD_KEYS
from support.docs import PAGES, long_options
from support.sdks import ROOT

AXES = "config platform python torch"
EXISTING = "build-requires conda env way"
BUILD = f"""
    {AXES} {EXISTING} arch credential-helper debug debug-symbols dry-run jobs json keep-going
    local-version manylinux no-cache no-debug no-remote-read-only offline out remote-cache
    remote-executor remote-read-only requirement timings torch-headers verbose version-tag
"""
COMMANDS = {
    "bazel": "",
    "build": f"{BUILD} compile-commands",
    "clean": "dry-run",
    "configs": "json",
    "doctor": "",
    "fetch": f"{AXES} {EXISTING} arch manylinux requirement",
    "index": "out",
    "init": f"{AXES} {EXISTING} arch",
    "lock": f"{AXES} {EXISTING} refresh requirement upstream",
    "publish": "any-size index-url provided repository",
    "test": f"{BUILD} test-command test-requires test-sources",
    "verify": "json provided",
}
SETTING_KEYS = f"""
    {AXES} {EXISTING} arch credential-helper debug debug-symbols jobs keep-going local-version
    manylinux
    mirrors.conda mirrors.debian mirrors.github mirrors.pypi offline out remote-cache
    remote-executor remote-read-only test-command test-requires test-sources torch-headers
    version-tag
"""
PACKAGE_KEYS = """
    arch build-requires conda config downloads env local-version patches provided-libraries
    test-command test-requires torch
"""
COMPILE = """
    archs copts cuda_copts cuda_srcs defines deps hdrs hip_copts hip_srcs includes linkopts memory
    srcs sycl_copts sycl_srcs
"""
RULES = {
    "gpu_library": f"{COMPILE} uses_torch",
    "py_extension": f"{COMPILE} abi3 abi_suffix module",
}
MACROS = {
    "gpu_wheel": """
        configs deps metadata_files pyproject stable_torch strip_prefixes torch version
        version_file
    """,
    "repacked_wheel": """
        add add_requirements bundle configs distribution drop drop_requirements extensions
        license_files patches provided_libraries upstream version
    """,
    "source_wheel": """
        build_requires conda configs deps distribution env extensions provided_libraries pure srcs
        stable_torch torch version
    """,
    "wheel_bundle": "configs torch wheels",
}
LABELS = f"""
    {AXES} arch cublas cuda_driver curand cusparse is_cpu is_cuda is_rocm is_sycl local_version
    manylinux nvrtc pybind11 torch_headers version_tag xla_ffi
    cublaslt cuda_profiler_api cudnn cufft cusolver cutlass miopen nccl nvml nvtx onemkl opencl
    rocblas
"""


def words(table):
    return {name: set(text.split()) for name, text in table.items()}


def exported(path):
    body = ast.parse((ROOT / path).read_text()).body
    names = [node.name for node in body if isinstance(node, ast.FunctionDef)]
    names += [node.targets[0].id for node in body if isinstance(node, ast.Assign)]
    return {name for name in names if not name.startswith("_")}


def test_the_public_commands_settings_and_backend_hooks_are_unchanged():
    assert {
        name: {option.removeprefix("--") for option in long_options(command)}
        for name, command in pytools.commands.items()
    } == words(COMMANDS)
    assert set(SETTINGS) == set(SETTING_KEYS.split())
    assert set(PACKAGE_SETTINGS) == set(PACKAGE_KEYS.split())
    assert set(ROW_KEYS) == {*AXES.split(), "arch", "env"}
    assert set(DOWNLOAD_KEYS) == {"commit", "from", "package", "sha256"}
    assert backend.__all__ == ["build_editable", "build_sdist", "build_wheel"]


def test_the_public_starlark_files_and_macros_are_unchanged():
    files = sorted(
        str(path.relative_to(ROOT))
        for pattern in ("*.bzl", "rules/*.bzl", "toolchains/**/*.bzl")
        for path in ROOT.glob(pattern)
    )
    private = re.compile(r'^visibility\((?!"public")', re.M)
    assert [path for path in files if not private.search((ROOT / path).read_text())] == [
        "defs.bzl",
        "extensions.bzl",
        "rules/additions.bzl",
        "rules/prebuilt.bzl",
        "rules/recorded.bzl",
        "workspace.bzl",
    ]
    assert exported("defs.bzl") == {*RULES, *MACROS}
    assert (exported("extensions.bzl"), exported("workspace.bzl")) == (
        {"sdks"},
        {"gpuwheel_workspace"},
    )
    for name, expected in words(MACROS).items():
        body = ast.parse((ROOT / f"rules/{name}.bzl").read_text()).body
        (macro,) = [node for node in body if getattr(node, "name", "") == name]
        assert {argument.arg for argument in macro.args.args} == {"name", *expected}


def test_the_public_labels_and_attributes_are_unchanged(projects):
    project = projects.example("softmax")
    printed = project.run(
        "bazel", "query", "//:all + @gpuwheel//:all", "--output=streamed_jsonproto"
    )
    targets = [json.loads(line)["rule"] for line in printed.stdout.splitlines()]
    ours = {each["name"].partition(":")[2] for each in targets if each["name"].startswith("@")}
    assert ours == set(LABELS.split())
    attributes = {
        each["ruleClass"]: {a["name"] for a in each["attribute"] if a["name"][0].isalpha()}
        for each in targets
    }
    common = attributes["payload"] & attributes["finish"]
    assert {name: attributes[name] - common for name in RULES} == words(RULES)


def test_each_attribute_is_described():
    text = "".join(page.read_text() for page in PAGES)
    attributes = set().union(*words(RULES | MACROS).values())
    assert [name for name in attributes if f"`{name}`" not in text] == []
