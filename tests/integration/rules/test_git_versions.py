import shutil

import pytest

from gpuwheel.bazel.git import shorten
from support.git import commit_all, git, git_variables
from support.small_wheels import add_wheel, package_of

pytestmark = pytest.mark.slow

FROM_GIT = ["--local-version={config}.{git}", "--version-tag=small-v{version}"]


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    made.environment = git_variables()
    made.write({".gitignore": "dist\nbazel-*\n"})
    return made


@pytest.fixture(scope="module")
def wheel(project):
    return add_wheel(project)


@pytest.fixture
def commit(project, wheel):
    yield shorten(commit_all(project.folder))
    shutil.rmtree(project.folder / ".git")


def version(project, *arguments):
    built = project.build(*arguments).wheel()
    assert built.name.split("-")[1] == built.metadata["Version"]
    return built.metadata["Version"]


def test_a_new_commit_changes_the_label_and_compiles_nothing(project, wheel, commit):
    assert version(project, wheel, *FROM_GIT) == f"1.0+cpu.{commit}"
    second = shorten(commit_all(project.folder))
    built = project.build(wheel, *FROM_GIT)
    assert built.wheel().metadata["Version"] == f"1.0+cpu.{second}"
    assert built.json["compiles"] == 0


def test_the_highest_tag_with_the_prefix_sets_the_version(project, wheel, commit):
    for tag in ["v9", "small-vendored", "sm\u00e4ll"]:
        git(project.folder, "tag", tag)
    assert version(project, wheel, *FROM_GIT) == f"1.0+cpu.{commit}"
    git(project.folder, "tag", "small-v2.10rc1")
    git(project.folder, "tag", "--annotate", "--message=release", "small-v2.10")
    git(project.folder, "tag", "small-v2.9")
    assert version(project, wheel, *FROM_GIT) == "2.10+cpu"
    assert version(project, wheel, *FROM_GIT, "--local-version={git}") == "2.10"
    later = shorten(commit_all(project.folder))
    assert version(project, wheel, *FROM_GIT) == f"1.0+cpu.{later}"


def test_a_changed_file_is_marked_even_on_a_tag(project, wheel, commit):
    project.write({"untracked.txt": ""})
    assert version(project, wheel, *FROM_GIT) == f"1.0+cpu.{commit}"
    with (project.folder / package_of(wheel) / "pyproject.toml").open("a") as pyproject:
        pyproject.write("\n")
    assert version(project, wheel, *FROM_GIT) == f"1.0+cpu.{commit}.dirty"
    git(project.folder, "tag", "small-v2.0")
    assert version(project, wheel, *FROM_GIT) == f"2.0+cpu.{commit}.dirty"
    assert version(project, wheel, *FROM_GIT, "--local-version=") == "2.0+dirty"


def test_plain_bazel_follows_each_commit(project, wheel, commit):
    folder = project.folder / "bazel-bin" / package_of(wheel) / "wheel"
    for _ in range(2):
        commit = shorten(commit_all(project.folder))
        project.run("bazel", "build", "--@gpuwheel//:local_version={config}-{git}", wheel)
        assert [path.name.split("-")[1] for path in folder.iterdir()] == [f"1.0+cpu.{commit}"]


def test_a_tag_that_is_no_version_is_refused(project, wheel, commit):
    git(project.folder, "tag", "small-v2.x")
    assert "the git tag 'small-v2.x'" in project.build(wheel, *FROM_GIT, expect=2).stderr


def test_outside_git_the_error_says_so(project, wheel):
    for option in FROM_GIT:
        assert "Build in a git checkout" in project.build(wheel, option, expect=2).stderr
    plain = project.run("bazel", "build", "--@gpuwheel//:local_version={git}", wheel, expect=1)
    assert "Build in a git checkout" in plain.stderr
