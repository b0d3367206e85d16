"""Which files a build sees, and the warnings for those that it asks for in vain."""

import os
import shutil

import pytest

from gpuwheel.actions.pep517.tree import copy_project
from gpuwheel.project.existing.mentions import LeftOut
from support.git import commit_all, git
from support.snapshots import Snapshot, files_in, write

DATA = [
    "setup.py",
    "build/library/a.c",
    "src/pk/__init__.py",
    "src/pk/.model_cache/vocab",
    "src/pk/dist/app.js",
    "src/pk/fixtures/demo.egg-info/SOURCES.txt",
    "src/pk/templates/venv/pyvenv.cfg",
    "src/namespace/demo.egg-info/PKG-INFO",
    "src/namespace/venv/pyvenv.cfg",
]
OUTPUT = [
    ".mypy_cache/a",
    ".venv/pyvenv.cfg",
    "build/lib.linux-x86_64-cpython-311/a.py",
    "build/release/CMakeCache.txt",
    "dist/a.tar.gz",
    "envs/one/bin/python",
    "envs/one/pyvenv.cfg",
    "src/pk.egg-info/SOURCES.txt",
    "src/pk/__pycache__/a.pyc",
]


@pytest.fixture
def take(tmp_path):
    return lambda project: Snapshot.take(project, tmp_path / "snapshot")


def test_a_plain_folder_loses_its_output_and_none_of_its_data(tmp_path, take):
    assert files_in(take(write(tmp_path / "a", *DATA, *OUTPUT)).unpack()) == set(DATA)


def test_a_tracked_file_is_never_output(tmp_path, take):
    folder = write(tmp_path / "a", *DATA, *OUTPUT, "dist/tracked.whl")
    commit_all(folder)
    write(folder, "dist/new.whl", "dist/new.tar.gz", "new.c", "ignored.so")
    write(folder, **{".git/info/exclude": "*.so"})
    expected = {*DATA, *OUTPUT, "dist/tracked.whl", "new.c", "ignored.so"}
    assert files_in(take(folder).unpack()) == expected


@pytest.fixture
def repository(tmp_path):
    folder = write(tmp_path / "a", "python/setup.py", "core/a.c")
    write(folder, **{".gitignore": ".env\nconfig.h\nout/\n"})
    commit_all(folder)
    return write(folder, "core/new.c", "core/config.h", ".env", "out/liba.a")


def test_beside_the_project_only_sources_are_taken_of_what_git_ignores(repository, take):
    expected = {".gitignore", "python/setup.py", "core/a.c", "core/new.c", "core/config.h"}
    assert files_in(take(repository / "python").unpack().parent) == expected


def test_of_a_home_folder_only_what_is_tracked_is_taken(repository, take, monkeypatch):
    monkeypatch.setenv("HOME", str(repository))
    write(repository, "python/new.c", ".ssh/key")
    expected = {".gitignore", "python/setup.py", "python/new.c", "core/a.c"}
    assert files_in(take(repository / "python").unpack().parent) == expected


def test_a_link_stays_one_unless_it_would_lead_nowhere(repository, take):
    for name in ("core", "out"):
        (repository / "python" / name).symlink_to(f"../{name}")
    commit_all(repository)
    copy = take(repository / "python").unpack()
    assert os.readlink(copy / "core") == "../core"
    assert (copy / "out/liba.a").read_text() == "out/liba.a"
    assert git(copy, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("setup.py", "extra_objects=['../out/liba.a']", "../out/liba.a"),
        ("setup.py", 'os.path.join(HERE, "dist", "app.js")', "dist/app.js"),
        ("setup.py", 'Path("dist") / "app.js"', "dist/app.js"),
        ("MANIFEST.in", "include dist/*.js", "dist/app.js"),
        ("src/CMakeLists.txt", "link(${CMAKE_CURRENT_LIST_DIR}/../../out)", "../out"),
        ("setup.py", "rmtree('dist'); glob('*/*.js'); open('dist/absent')  \n# dist/app.js", None),
        ("MANIFEST.in", "prune dist/app.js\nrecursive-exclude dist/* *", None),
        ("Makefile", "deploy:\n\tpython3 -m twine upload dist/*\n\trm -rf dist/*", None),
        ("Makefile", "all:\n\trm -f a.js && cp dist/app.js a.js", "dist/app.js"),
    ],
)
def test_a_build_file_that_names_a_left_out_path_gets_a_warning(
    repository, take, file, text, named
):
    warnings = take(write(repository / "python", "dist/app.js", **{file: text})).warnings
    expected = [f"{file} names {named}"] if named else []
    assert [warning.partition(",")[0] for warning in warnings] == expected


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("m.c:1:10: fatal error: ../out/liba.a: No such file or directory", "../out/liba.a"),
        ("No such file or directory: '/gpuwheel/project/python/dist'", "dist"),
        ("creating dist\nfatal error: absent.h: No such file or directory", None),
    ],
)
def test_a_failure_that_names_a_left_out_path_gets_a_hint(repository, take, output, named):
    snapshot = take(write(repository / "python", "dist/app.js"))
    hints = LeftOut.read(snapshot.folder).named_by_failure(output)
    expected = [f"the failure names {named}"] if named else []
    assert [hint.partition(",")[0] for hint in hints] == expected


@pytest.mark.parametrize("kind", ["files", "folder", "archive"])
def test_any_source_keeps_what_lies_beside_the_project(tmp_path, monkeypatch, kind):
    names = ["all/a-1/python/setup.py", "all/a-1/core/a.c"]
    monkeypatch.chdir(write(tmp_path, *names))
    srcs = {"files": names, "folder": ["all"], "archive": [shutil.make_archive("a", "tar", "all")]}
    assert copy_project(srcs[kind], tmp_path / "project") == tmp_path / "project/python"
    assert files_in(tmp_path / "project") == {"python/setup.py", "core/a.c"}
