import pytest

from gpuwheel.common.errors import UsageError
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.workspace import existing_project, find_targets


@pytest.fixture
def root(tmp_path, monkeypatch):
    for folder in ("one/pkg/sub", "two"):
        (tmp_path / folder).mkdir(parents=True)
    for project in ("one", "two"):
        (tmp_path / project / "MODULE.bazel").touch()
    for package in ("one", "one/pkg", "one/pkg/sub", "two"):
        (tmp_path / package / "BUILD").touch()
    monkeypatch.chdir(tmp_path / "one/pkg")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "project", "patterns"),
    [
        ([], "one", ["//pkg:all", "//pkg/sub:all"]),
        (["..", "sub"], "one", ["//:all", "//pkg:all", "//pkg/sub:all"]),
        (
            [":a", "sub:b", "//c", "@//d:e", "..."],
            "one",
            ["//pkg:a", "//pkg/sub:b", "//c:c", "//d:e", "//pkg/..."],
        ),
        (["../../two"], "two", ["//:all"]),
        (["../../two", ":wheel"], "two", ["//:wheel"]),
    ],
)
def test_paths_and_labels_become_a_workspace_and_patterns(root, arguments, project, patterns):
    assert find_targets(arguments) == (root / project, patterns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "../../two"], "different projects"),
        (["../.."], "no MODULE.bazel"),
        (["../MODULE.bazel"], "not a folder"),
    ],
)
def test_bad_paths_and_labels_are_refused(root, arguments, message):
    with pytest.raises(UsageError, match=message):
        find_targets(arguments)


def test_environments_and_other_projects_are_not_searched(root):
    project = root / "two"
    markers = [
        "venv/pyvenv.cfg",
        "vendored/WORKSPACE",
        "nested/MODULE.bazel",
        ".tox/x",
        "skip/x",
        "own/x",
    ]
    for marker in markers:
        package = (project / marker).with_name("package")
        package.mkdir(parents=True)
        (package / "BUILD").touch()
        (project / marker).touch()
    (project / ".bazelignore").write_text("# a comment\n\nskip/\n")
    assert find_targets([str(project)])[1] == ["//:all", "//own/package:all"]


@pytest.mark.parametrize(
    ("module", "arguments", "any_folder", "is_existing"),
    [
        ("gpuwheel", [], False, True),
        ("gpuwheel", [], True, False),
        ("gpuwheel", ["//:a", "//:b"], False, False),
        ("gpuwheel", [".", "//:a"], False, False),
        ("gpuwheel", [".."], False, False),
        ('include("//:our.MODULE.bazel")', [".."], False, False),
        ('include("//:other.MODULE.bazel")', [".."], True, True),
    ],
)
def test_which_folders_are_built_by_their_own_backend(
    tmp_path, monkeypatch, module, arguments, any_folder, is_existing
):
    (tmp_path / "python").mkdir()
    files = {"MODULE.bazel": module, "our.MODULE.bazel": "gpuwheel", "BUILD": "", "setup.py": ""}
    for name, text in (files | {"python/pyproject.toml": ""}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path / "python")
    assert bool(existing_project(arguments, any_folder)) == is_existing


def test_a_copy_of_a_project_leaves_out_only_what_builds_and_environments_made(tmp_path):
    kept = ["build/make.py", "csrc/CMakeCache.txt", "csrc/CMakeLists.txt", "out/a.py", "setup.py"]
    left = [
        "build/lib/a.py",
        "cmake/CMakeCache.txt",
        "dist/a",
        "env/pyvenv.cfg",
        "out/a.whl",
        ".git/a",
    ]
    for name in kept + left:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert ExistingProject.open(tmp_path).files(tmp_path / "out") == kept


def test_no_hidden_folder_is_searched_for_targets(tmp_path):
    for name in ("MODULE.bazel", "BUILD", ".bazelci/BUILD", ".cache/BUILD"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_targets([str(tmp_path)]) == (tmp_path, ["//:all"])
