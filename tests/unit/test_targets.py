import pytest

from gpuwheel.errors import UsageError
from gpuwheel.project.workspace import find_targets


@pytest.fixture
def root(tmp_path, monkeypatch):
    for folder in ("one/pkg/sub", "two"):
        (tmp_path / folder).mkdir(parents=True)
    for project in ("one", "two"):
        (tmp_path / project / "MODULE.bazel").touch()
    monkeypatch.chdir(tmp_path / "one/pkg")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "project", "patterns"),
    [
        ([], "one", ["//pkg/..."]),
        (["..", "sub"], "one", ["//...", "//pkg/sub/..."]),
        (
            [":a", "sub:b", "//c", "@//d:e", "..."],
            "one",
            ["//pkg:a", "//pkg/sub:b", "//c:c", "//d:e", "//pkg/..."],
        ),
        (["../../two"], "two", ["//..."]),
        (["../../two", ":wheel"], "two", ["//:wheel"]),
    ],
)
def test_paths_and_labels(root, arguments, project, patterns):
    assert find_targets(arguments) == (root / project, patterns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "../../two"], "different projects"),
        (["../.."], "no MODULE.bazel"),
        (["../MODULE.bazel"], "not a folder"),
    ],
)
def test_mistakes(root, arguments, message):
    with pytest.raises(UsageError, match=message):
        find_targets(arguments)
