"""Which Bazel runs a project, and where its modules come from."""

import sys

import pytest

from gpuwheel.bazel.modules import other_modules, registry_flags
from gpuwheel.bazel.project_files import flag_values
from gpuwheel.bazel.rc_files import defaults_rc
from gpuwheel.bazel.version import choose_version
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.store import Store
from support.project import Project
from support.sdks import ROOT, sdk

MODULE = (ROOT / "examples/softmax/MODULE.bazel").read_text()
GOOGLETEST = 'bazel_dep(name = "googletest", version = "1.15.2")\n'
LOCAL = 'bazel_dep(name = "own")\nlocal_path_override(module_name = "own", path = "own")\n'
WORKSPACE = {"WORKSPACE": "gpuwheel_workspace()"}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["pytools"])

    def write(files, module="", offline=False):
        Project(tmp_path).write({"MODULE.bazel": MODULE + module} | files)
        return tmp_path, Store(Catalog.load(tmp_path), Network(offline=offline), print)

    return write


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "8.7.0"),
        ({".bazelversion": "8.2.1"}, "8.7.0"),
        ({".bazelversion": "10.0.0"}, "8.7.0"),
        ({".bazelversion": "7.7.1"}, "7.7.1"),
        ({".bazelversion": "6.5.0"}, "7.7.1"),
        ({".bazelversion": "# ours\nwrapper/5.0\n7.4.1\n"}, "7.7.1"),
        ({".bazelrc": "common --enable_workspace=False"}, "8.7.0"),
        ({".bazelrc": "try-import /proc/self/mem\nimport .bazelrc\ncommon 'open"}, "8.7.0"),
        (
            {".bazelrc": "build --enable_platform_specific_config\nbuild:linux --enable_workspace"},
            "7.7.1",
        ),
        (
            {
                ".bazelrc": "build:a --enable_workspace --config=a\n"
                "build --noenable_workspace --config=a"
            },
            "7.7.1",
        ),
        (WORKSPACE, "8.7.0"),
        (WORKSPACE | {"MODULE.bazel": ""}, "7.7.1"),
        (WORKSPACE | {".bazelrc": "common --enable_bzlmod=false"}, "7.7.1"),
        (WORKSPACE | {".bazelrc": "# common --noenable_bzlmod"}, "8.7.0"),
        (WORKSPACE | {".bazelrc": "common:unused --noenable_bzlmod"}, "8.7.0"),
        (WORKSPACE | {".bazelrc": "common:old --noenable_bzlmod\nbuild --config old"}, "7.7.1"),
        ({".bazelrc": "try-import %workspace%/a", "a": "common --enable_workspace"}, "7.7.1"),
    ],
)
def test_the_projects_files_choose_the_bazel_release(write, files, version):
    assert choose_version(*write(files)) == version


def test_bazel_8_is_refused_without_bzlmod(write):
    with pytest.raises(UsageError, match="would download rules that no lock pins"):
        choose_version(*write(WORKSPACE | {"MODULE.bazel": "", ".bazelversion": "8.7.0"}))


def test_only_bazel_7_gets_its_workarounds(write):
    seven, eight = (defaults_rc(*write({}), v, []).read_text() for v in ("7.7.1", "8.7.0"))
    for text in ("BAZEL_TRACK_SOURCE_DIRECTORIES", "no_dotd_file"):
        assert text in seven
        assert text not in eight + (ROOT / ".bazelrc").read_text()


@pytest.mark.parametrize(
    ("module", "files", "names"),
    [
        ("", {}, []),
        ('bazel_dep(name = "rules_cc", version = "0.0.11")', {}, []),
        ('V = "1.9.1"\nbazel_dep(name = "bazel_skylib", version = V)', {}, []),
        (f"# {GOOGLETEST}", {}, []),
        (LOCAL, {"own/MODULE.bazel": 'module(name = "own")'}, []),
        (LOCAL, {"own/MODULE.bazel": GOOGLETEST.replace(")", ", dev_dependency = True)")}, []),
        (LOCAL, {"own/MODULE.bazel": GOOGLETEST}, ["googletest"]),
        (GOOGLETEST, {}, ["googletest"]),
        ("include('//a:b.MODULE.bazel')", {"a/b.MODULE.bazel": GOOGLETEST}, ["googletest"]),
        ('bazel_dep(name = "rules_python", version = "0.40.0")', {}, []),
        ('bazel_dep(name = "rules_python", version = "1.9.2")', {}, ["rules_python"]),
        (
            'bazel_dep(name = "rules_cc", version = "0.1.1")',
            {".bazelrc": "build --registry=a"},
            ["rules_cc"],
        ),
        (
            LOCAL,
            {"own/MODULE.bazel": GOOGLETEST.replace(")", ", dev_dependency = False)")},
            ["googletest"],
        ),
        ('TOP = "o"\n' + LOCAL.replace('path = "own"', 'path = TOP + "wn"'), {}, []),
        ('bazel_dep(name = "protobuf", version = "29.0")', {}, ["protobuf"]),
        ('single_version_override(module_name = "rules_cc", version = "0.2.0")', {}, ["rules_cc"]),
        (
            'bazel_dep(name = "rules_python", version = "0.22.1", repo_name = "py")\n'
            'use_extension("@py//python/extensions:pip.bzl", "pip")',
            {},
            ["rules_python"],
        ),
        ('[bazel_dep(name = n, version = "1") for n in ["a"]]', {}, ["a computed name"]),
    ],
)
def test_the_modules_that_the_locked_registry_cannot_give(write, module, files, names):
    assert other_modules(write(files, module)[0]) == names


def test_our_own_module_needs_no_other():
    assert other_modules(ROOT) == []


@pytest.mark.parametrize(
    ("module", "bazelrc", "expected"),
    [
        ("", "", ["locked"]),
        (GOOGLETEST, "", []),
        (GOOGLETEST, "common --registry https://bcr.bazel.build", ["https://bcr.bazel.build"]),
        (GOOGLETEST, "build --registry=file:///own", ["file:///own", "locked"]),
        ("", "build --registry=file:///own", ["locked"]),
    ],
)
def test_the_projects_modules_and_bazelrc_choose_the_registries(write, module, bazelrc, expected):
    flags = registry_flags(*write({".bazelrc": bazelrc}, module), "8.7.0")
    addresses = [flag.partition("=")[2] for flag in flags if flag.startswith("--registry=")]
    locked = sdk("bazel-registry").as_uri()
    assert ["locked" if address == locked else address for address in addresses] == expected


@pytest.mark.parametrize(("pinned", "is_kept"), [("", False), ("8.7.0", False), ("8.2.1", True)])
def test_the_lock_file_of_another_bazel_is_left_alone(write, pinned, is_kept):
    flags = registry_flags(*write({".bazelversion": pinned}, GOOGLETEST), "8.7.0")
    assert ("--lockfile_mode=off" in flags) == is_kept


def test_offline_is_refused_where_the_lock_file_is_another_bazels(write):
    project = write({".bazelversion": "8.2.1"}, GOOGLETEST, offline=True)
    with pytest.raises(UsageError, match=r"Write 8\.7\.0 into \.bazelversion"):
        registry_flags(*project, "8.7.0")


@pytest.mark.parametrize(("command", "registries"), [("build", ["a"]), ("bazel", [])])
def test_what_follows_two_dashes_is_not_for_bazel_in_plain_bazel(write, command, registries):
    folder, _ = write({})
    sys.argv += [command, "run", "--", "--registry", "a"]
    assert flag_values(folder, "registry") == registries
