from pathlib import Path

import pytest

from gpuwheel.actions.compile.includes import Includes

FILES = ["a.c", "sdk/torch/x.h", "sdk-copy/x.h", "generated/x.h"]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    Path("listing").write_text("sdk/\ngenerated\n")


def test_each_file_outside_the_sdks_is_the_projects(tmp_path):
    others = f"{tmp_path}/sdk/torch/x.h sdk/../a.c {tmp_path}/temporary.h lost.h"
    Path("a.d").write_text(f"a.o: {' '.join(FILES)} \\\n {others}\n")
    includes = Includes("a.d", "listing")
    assert includes.is_known()
    expected = b"a.c sdk-copy/x.h generated/x.h sdk/../a.c lost.h"
    assert includes.project_files() == expected.split()


def test_a_missing_or_empty_dependency_file_tells_nothing():
    assert not Includes("a.d", "listing").is_known()
    Path("a.d").touch()
    assert not Includes("a.d", "listing").is_known()
