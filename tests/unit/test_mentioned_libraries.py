"""Which of the vendors' libraries a project's build gets."""

import shutil
from pathlib import Path

import pytest

from gpuwheel.catalog.table import load_table
from gpuwheel.common.files import sha256_of
from gpuwheel.project.existing.libraries import mentioned_libraries
from support.project import Project


def archive(folder, files, kind="tar"):
    Project(folder).write(files)
    return Path(shutil.make_archive(folder, kind, folder.parent, folder.name))


def mentioned(snapshot, *additions):
    named = {sha256_of(path) if path.is_file() else path.name: path for path in additions}
    return mentioned_libraries(snapshot, named, load_table().configs.values())


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("setup.py", 'Extension(libraries=["cublas", "m", "cuda"])', ["cublas", "cuda_driver"]),
        ("setup.py", 'Extension(libraries=["cudart"]); print("cuda")', []),
        ("CMakeLists.txt", "target_link_libraries(a cusparse cuda)", ["cuda_driver", "cusparse"]),
        ("a.cu", "#include <hiprand/hiprand.h>\n#include <nvrtc.h>", ["curand", "nvrtc"]),
        ("a.cu", "#include <nvml.h>", ["nvml"]),
        ("Makefile", "LDLIBS = -lnvidia-ml", ["nvml"]),
    ],
)
def test_every_library_that_a_project_names_is_found(tmp_path, name, text, labels):
    assert mentioned(archive(tmp_path / "project", {name: text})) == labels


@pytest.mark.parametrize("kind", ["gztar", "zip", "checkout"])
def test_the_build_files_of_a_download_count(tmp_path, kind):
    snapshot = archive(tmp_path / "project", {"a.cu": "#include <nvrtc.h>"})
    files = {"CMakeLists.txt": "link_libraries(CUDA::cufft)", "README.md": "Add -lcurand."}
    download = archive(tmp_path / "download", files, "tar" if kind == "checkout" else kind)
    download = tmp_path / "download" if kind == "checkout" else download
    assert mentioned(snapshot, download) == ["cufft", "nvrtc"]
    assert mentioned(snapshot) == ["nvrtc"]


def test_a_patch_counts_as_it_is_now(tmp_path):
    snapshot, patch = archive(tmp_path / "project", {"a.cu": ""}), tmp_path / "fix"
    for library in ("cufft", "curand"):
        patch.write_text(f"+#include <{library}.h>\n")
        assert mentioned(snapshot, patch) == [library]


def test_a_downloaded_copy_of_a_library_is_not_mixed_with_ours(tmp_path):
    snapshot = archive(tmp_path / "project", {"a.cu": "#include <cutlass/cutlass.h>"})
    assert mentioned(snapshot) == ["cutlass"]
    assert mentioned(snapshot, archive(tmp_path / "own", {"include/cutlass/cutlass.h": ""})) == []


def test_a_damaged_download_is_left_to_the_build(tmp_path):
    snapshot = archive(tmp_path / "project", {"a.cu": "#include <nvrtc.h>"})
    download = archive(tmp_path / "download", {"a.h": repr(list(range(50000)))}, "gztar")
    download.write_bytes(download.read_bytes()[:20000])
    assert mentioned(snapshot, download) == ["nvrtc"]
