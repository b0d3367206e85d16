"""In the copy that a build gets, git answers as it does in the checkout."""

import os
import subprocess

import pytest

from gpuwheel.project.existing import packs
from support.git import commit_all, git, git_variables
from support.snapshots import Snapshot, files_in, write

LOCAL = ["-c", "protocol.file.allow=always"]
QUESTIONS = [
    # First, since the others refresh the index, which would hide a wrong one.
    "diff-index --name-status HEAD",
    "describe --tags --long --dirty --always",
    "describe --always",
    "status --porcelain",
    "diff HEAD",
    "rev-parse HEAD --abbrev-ref HEAD --show-prefix --is-shallow-repository",
    "rev-list --count HEAD -- .",
    "log --format=%H%ct%s",
    "tag --list",
    "ls-files --stage",
    "submodule status --recursive",
]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name, value in git_variables().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def checkout(tmp_path):
    folder = write(tmp_path / "checkout", "setup.py", "dist/.gitkeep", "python/setup.py", "é a.c")
    write(folder, "build/lib/kept.py", "empty/__init__.py", **{"empty/__init__.py": ""})
    (folder / "é a.c").chmod(0o755)
    (folder / "link").symlink_to("python")
    commit_all(folder)
    git(folder, "tag", "--annotate", "--message=first", "v1.0")
    write(folder, "core/x.c")
    commit_all(folder)
    git(folder, "tag", "light")
    write(folder, "python/m.c")
    commit_all(folder)
    return folder


def answers(folder):
    return {question: git(folder, *question.split()) for question in QUESTIONS}


def check_copy(project, tmp_path):
    snapshot = Snapshot.take(project, tmp_path / "snapshot")
    copy = snapshot.unpack()
    git(project, "status")
    assert (answers(copy), snapshot.warnings) == (answers(project), [])
    return copy


@pytest.mark.parametrize("subfolder", ["", "python"])
def test_a_clean_checkout_is_clean_and_whole(checkout, tmp_path, subfolder):
    copy = check_copy(checkout / subfolder, tmp_path)
    assert git(copy, "describe", "--dirty").startswith("v1.0-2-g")
    assert git(copy, "status", "--porcelain") == ""
    top = copy.parent if subfolder else copy
    assert files_in(top) == files_in(checkout)
    git(top, "archive", f"--output={tmp_path}/all.tar", "HEAD")


@pytest.mark.parametrize("change", ["edit", "same size", "delete", "mode", "stage", "new"])
def test_a_dirty_checkout_is_dirty(checkout, tmp_path, change):
    Snapshot.take(checkout, tmp_path / "snapshot")
    file = checkout / "core/x.c"
    if change == "delete":
        file.unlink()
    elif change == "mode":
        file.chmod(0o755)
    elif change == "new":
        write(checkout, "core/y.c")
    else:
        file.write_text("core/y.c" if change == "same size" else "longer than it was")
    if change == "stage":
        git(checkout, "add", "--all")
    assert "core/" in git(check_copy(checkout / "python", tmp_path), "status", "--porcelain")


def test_the_builds_own_edit_makes_it_dirty(checkout, tmp_path):
    copy = check_copy(checkout, tmp_path)
    (copy / "setup.py").write_text("SETUP.PY")
    assert git(copy, "describe", "--dirty").endswith("-dirty")


@pytest.mark.parametrize(
    "command",
    [
        "worktree add -b side {new} HEAD~",
        "worktree add --detach {new} v1.0",
        "clone --depth=2 file://{old} {new}",
        "clone --filter=blob:none file://{old} {new}",
        "clone --shared {old} {new}",
        "clone --ref-format=reftable {old} {new}",
    ],
)
def test_each_kind_of_checkout_answers(checkout, tmp_path, command):
    git(checkout, "config", "uploadpack.allowFilter", "true")
    git(checkout, *command.format(old=checkout, new=tmp_path / "new").split())
    check_copy(tmp_path / "new/python", tmp_path)


def test_a_sparse_checkout_is_clean(checkout, tmp_path):
    git(checkout, "sparse-checkout", "set", "python")
    assert not (check_copy(checkout, tmp_path) / "core").exists()


def test_sha256_and_a_repository_with_no_commit_answer(tmp_path):
    folder = write(tmp_path / "checkout", "setup.py")
    git(folder, "init", "--object-format=sha256")
    git(folder, "add", "--all")
    assert git(Snapshot.take(folder, tmp_path / "snapshot").unpack(), "ls-files") == "setup.py"
    commit_all(folder)
    check_copy(folder, tmp_path)


def test_submodules_answer_too(checkout, tmp_path):
    library = write(tmp_path / "library", "setup.py", "dist/tracked.h")
    commit_all(library)
    git(library, "tag", "v7")
    for name in ("third_party/a", "absent"):
        git(checkout, *LOCAL, "submodule", "add", library, name)
    commit_all(checkout)
    git(checkout, "submodule", "deinit", "absent")
    copy = check_copy(checkout, tmp_path)
    assert answers(copy / "third_party/a") == answers(checkout / "third_party/a")
    git(copy, "submodule", "update", "--init", "third_party/a")
    write(checkout, **{"third_party/a/setup.py": "edited"})
    assert git(check_copy(checkout, tmp_path), "describe", "--dirty").endswith("-dirty")
    assert git(check_copy(checkout / "third_party/a", tmp_path), "describe", "--tags") == "v7"


def test_filters_ignore_rules_and_outer_links_leave_it_clean(checkout, tmp_path):
    git(checkout, "config", "filter.upper.clean", "tr a-z A-Z")
    git(checkout, "config", "core.excludesFile", write(tmp_path, rules="*.log") / "rules")
    write(checkout, "data.bin", "a [1].log", **{".gitattributes": "*.bin filter=upper"})
    outside = write(tmp_path / "outside", "a.h")
    for name, target in {"folder": outside, "file": outside / "a.h", "nothing": "/absent"}.items():
        (checkout / name).symlink_to(target)
    commit_all(checkout)
    copy = check_copy(checkout, tmp_path)
    assert git(copy, "status", "--porcelain") == ""
    assert {"data.bin", "a [1].log", "folder/a.h", "file"} <= files_in(copy)


def test_clones_give_one_snapshot_however_git_stores_them(checkout, tmp_path):
    first = Snapshot.take(checkout, tmp_path / "first").contents
    git(tmp_path, "clone", f"file://{checkout}", "clone")
    git(tmp_path / "clone", "branch", "other", "HEAD~")
    git(tmp_path / "clone", "gc", "--aggressive")
    write(tmp_path / "clone", "dist/a.whl", "python/__pycache__/a.pyc")
    assert Snapshot.take(tmp_path / "clone", tmp_path / "second").contents == first


def test_only_what_has_changed_is_written_again(checkout, tmp_path, monkeypatch):
    def written():
        files = Snapshot.take(checkout, tmp_path / "snapshot").files
        return {(path.suffix, path.name, path.stat().st_ctime_ns) for path in files}

    monkeypatch.setattr(packs, "_STEP", 3)
    before = written()
    for command in ("status", "gc"):
        git(checkout, command)
    assert written() == before
    write(checkout, "new.c")
    assert [name for _, name, _ in written() - before] == ["project.tar"]
    commit_all(checkout)
    assert sorted(suffix for suffix, _, _ in written() & before) == [".idx", ".pack"]
    check_copy(checkout, tmp_path)


@pytest.mark.parametrize("asks", [False, True])
def test_no_credential_or_hook_is_taken(checkout, tmp_path, asks):
    git(checkout, "remote", "add", "origin", "https://me:secret@example.com/a.git")
    git(checkout, "config", "http.extraHeader", "Authorization: secret")
    git(checkout, "update-ref", "refs/remotes/origin/main", "HEAD~")
    write(checkout, **{".git/hooks/pre-push": "secret", "user.bazelrc": "secret"})
    if asks:
        write(checkout, **{"setup.py": "run('git rev-list --count origin/main..')"})
    snapshot = Snapshot.take(checkout, tmp_path / "snapshot")
    assert b"secret" not in snapshot.contents["project.tar"]
    if asks:
        copy = snapshot.unpack()
        assert git(copy, "rev-list", "--count", "origin/main..") == "1"
        assert git(copy, "remote", "get-url", "origin") == "https://example.com/a.git"


def test_a_project_that_only_lies_in_a_repository_goes_without_it(checkout, tmp_path):
    copy = Snapshot.take(write(checkout / "mine", "setup.py"), tmp_path / "snapshot").unpack()
    assert (copy.name, os.listdir(copy)) == ("project", ["setup.py"])


def test_the_variables_of_a_hook_do_not_choose_the_repository(checkout, tmp_path, monkeypatch):
    expected = Snapshot.take(checkout, tmp_path / "first").contents
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other"))
    assert Snapshot.take(checkout, tmp_path / "second").contents == expected


def test_another_users_checkout_answers_and_runs_none_of_its_programs(
    checkout, tmp_path, monkeypatch
):
    write(checkout, **{".gitattributes": "* filter=own"})
    commit_all(checkout)
    git(checkout, "config", "filter.own.clean", f"touch {tmp_path}/ran; cat")
    git(checkout, "config", "filter.own.required", "true")
    os.utime(checkout / "setup.py", (1, 1))
    monkeypatch.setattr(os, "getuid", lambda: checkout.stat().st_uid + 1)
    copy = Snapshot.take(checkout, tmp_path / "snapshot").unpack()
    assert not (tmp_path / "ran").exists()
    assert subprocess.run(["git", "diff-index", "--quiet", "HEAD"], cwd=copy).returncode == 0


def test_a_repository_that_git_cannot_read_gets_a_warning(tmp_path):
    folder = write(tmp_path / "moved", "setup.py", **{".git": "gitdir: ../gone"})
    snapshot = Snapshot.take(folder, tmp_path / "snapshot")
    assert "a version may be wrong" in snapshot.warnings[0]
    assert os.listdir(snapshot.unpack()) == ["setup.py"]
