"""What users have from an earlier release works unchanged. That release's own code writes it."""

import shutil
import sys

import pytest

from support.file_server import serving
from support.git import commit_all, git, git_variables
from support.hosts import cache_with
from support.project import Project
from support.sdks import ROOT, run

pytestmark = pytest.mark.slow

RELEASES = ["91e0fd7"]
#: Each example, and what it is built for.
EXAMPLES = {
    "softmax": ["--config=cpu,cu124", "--arch=9.0"],
    "torch_op": ["--config=cpu", "--torch=2.5.0"],
    "xla_op": ["--config=cpu"],
}
BAZELS = {"8.7.0": {}, "7.7.1": {".bazelversion": "7.7.1\n"}}


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    git(ROOT, "archive", f"--output={folder}.tar", request.param)
    shutil.unpack_archive(f"{folder}.tar", folder, filter="data")
    return folder


def example(projects, release, name):
    """The example, as that release's `pytools` and as today's run it."""
    today = projects.empty()
    shutil.copytree(release / "examples" / name, today.folder, dirs_exist_ok=True)
    commit_all(today.folder)
    then = Project(today.folder)
    then.command = (release / "tools/pytools",)
    then.environment = today.environment = git_variables()
    return then, today


def under_each_bazel(project):
    for version, files in BAZELS.items():
        project.write(files)
        assert version in project.run("bazel", "--version").stdout
        yield version


def uncompiled(wheel):
    """A later release may compile with other flags and tools, which the SBOM would list."""
    may_differ = (".so", "/RECORD", ".cdx.json")
    members = {n: None if n.endswith(may_differ) else data for n, data in wheel.members.items()}
    return wheel.name, members, wheel.modes


def contents(wheel):
    """torch's assertions hold a header's path, and each Bazel names our repositories its way."""
    members = {name: data for name, data in wheel.members.items() if not name.endswith("/RECORD")}
    return {name: data.replace(b"~~sdks~", b"++sdks+") for name, data in members.items()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_its_examples_give_the_same_files_under_each_bazel(projects, release, name):
    then, today = example(projects, release, name)
    expected = then.build(*EXAMPLES[name], "--out=then").wheels
    eight, seven = (
        today.build(*EXAMPLES[name], f"--out={version}").wheels
        for version in under_each_bazel(today)
    )
    assert list(map(uncompiled, eight)) == list(map(uncompiled, expected))
    assert list(map(contents, seven)) == list(map(contents, eight))


def test_its_lock_and_its_index_serve_under_each_bazel(projects, release, environment, tmp_path):
    then, today = example(projects, release, "softmax")
    then.run("lock", "--python=3.11.9", "--refresh=bazel-registry")
    lock = (then.folder / "pytools.lock").read_bytes()
    old = then.build("--config=cpu").wheel()
    then.run("index", "dist", "--out=site")
    for version in under_each_bazel(today):
        built = today.build("--config=cpu", "--python=3.11.9", f"--out={version}").wheel()
        assert built.entry["python"] == "3.11.9"
    assert today.run("lock", "--python=3.11.9").stdout == "Everything is locked already.\n"
    assert (today.folder / "pytools.lock").read_bytes() == lock

    new = today.build("--config=cpu", "--python=3.12").wheel()
    assert "Added 1 wheel" in today.run("index", "dist", "--out=site").stderr
    with serving(today.folder / "site") as server:
        for python, wheel in {"3.11": old, "3.12": new}.items():
            options = [f"--index-url={server.address}/cpu/", f"--python-version={python}"]
            options += ["--isolated", "--no-deps", f"--dest={tmp_path}"]
            run(sys.executable, "-m", "pip", "download", *options, "gpu-softmax")
            assert (tmp_path / wheel.name).read_bytes() == wheel.bytes
    assert environment.install_wheel(built).check("softmax", "host") == "cpu"


def test_a_cache_that_it_has_filled_builds_offline(projects, release, tmp_path):
    then, today = example(projects, release, "softmax")
    cache = {"PYTOOLS_CACHE_DIR": str(cache_with(tmp_path / "cache", "gcc", bazel=["bazel"]))}
    try:
        then.run("fetch", "--config=cpu", "--python=3.11", env=cache)
        assert today.build("--config=cpu", "--offline", env=cache).wheels
    finally:
        today.run("clean", env=cache)
