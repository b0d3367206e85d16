import pytest
from packaging.version import Version

from gpuwheel.bazel.git import read_git, shorten
from gpuwheel.common.addresses import public_address
from gpuwheel.common.errors import UsageError
from support.git import commit_all, git_variables


@pytest.mark.parametrize(
    ("commit", "short"),
    [
        ("1a2b3c4d5e6f", "1a2b3c4"),
        ("123456789abc", "1234567"),
        ("012345abcdef", "012345a"),
        ("012345678abc", "012345678a"),
    ],
)
def test_a_short_commit_survives_pep_440(commit, short):
    assert shorten(commit) == Version(f"1+{short}").local == short


def test_a_folder_that_only_lies_below_a_repository_has_no_commit(tmp_path, monkeypatch):
    for name, value in git_variables().items():
        monkeypatch.setenv(name, value)
    (tmp_path / "tracked").mkdir()
    (tmp_path / "tracked/BUILD").touch()
    commit = commit_all(tmp_path)
    (tmp_path / "unpacked").mkdir()
    assert commit.startswith(read_git(tmp_path / "tracked").commit)
    with pytest.raises(UsageError, match="no commit of any file"):
        read_git(tmp_path / "unpacked")


def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="git is not on PATH"):
        read_git(tmp_path)


@pytest.mark.parametrize(
    ("address", "public"),
    [
        ("ssh://git@example.com/a.git", "ssh://git@example.com/a.git"),
        ("git@example.com:t/a/b.git", "git@example.com:t/a/b.git"),
        ("https://token@example.com/t/a/b.git", "https://example.com/t/a/b.git"),
        ("ssh://me:secret@example.com/a.git", "ssh://example.com/a.git"),
    ],
)
def test_an_origin_loses_its_secrets_and_stays_usable(address, public):
    assert public_address(address) == public
