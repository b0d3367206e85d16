"""The flags and includes of a project's own build."""

import pytest
from gpuwheel.source.includes import Includes
from gpuwheel.source.libraries import mentioned_in

from gpuwheel.replay.flags import split_archs, without_native


@pytest.mark.parametrize(
    ("flags", "archs"),
    [
        (["-gencode", "arch=compute_80,code=sm_80"], ["sm_80"]),
        (["-gencode arch=compute_80,code=sm_86"], ["sm_86"]),
        (["--generate-code=arch=compute_90a,code=[sm_90a,compute_90a]"], ["sm_90a", "compute_90a"]),
        (["-arch=sm_75"], ["sm_75", "compute_75"]),
        (["-arch", "compute_75", "-code=sm_80,sm_86"], ["sm_80", "sm_86"]),
        (["--gpu-architecture=compute_80"], ["compute_80"]),
        (["--offload-arch=gfx90a:xnack-,gfx942"], ["gfx90a:xnack-", "gfx942"]),
        (["-arch=native"], []),
        (["-arch=all-major", "--offload-arch=native"], []),
    ],
)
def test_architectures_are_taken_out_of_the_flags(flags, archs):
    assert split_archs(["-O3", *flags, "-DARCH=1"]) == (archs, ["-O3", "-DARCH=1"])


def test_flags_for_this_machine_are_replaced_even_inside_a_list():
    flags, warnings = without_native(["-Xcompiler=-fopenmp,-march=native", "-march=x86-64-v3"])
    assert flags == ["-Xcompiler=-fopenmp,-mtune=generic", "-march=x86-64-v3"]
    assert len(warnings) == 1


def included(root, files, folders=()):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    found = Includes([root / "src/main.cu"], [root / folder for folder in folders])
    return sorted(str(path.relative_to(root)) for path in found.files), found.foreign


def test_includes_are_followed_through_every_folder(tmp_path):
    files = {
        "src/main.cu": '# include "impl.cu"\n#if __has_include(<Core>)\n#include <vector>',
        "src/impl.cu": '#include "impl.cu"\n#include "../common.h"',
        "src/unused.h": "",
        "common.h": "",
        "eigen/Core": "",
    }
    expected = ["common.h", "eigen/.keep", "eigen/Core", "src/.keep", "src/impl.cu"]
    assert included(tmp_path, files, ["eigen"]) == (expected, {"vector"})


def test_a_computed_include_takes_every_header_in_reach(tmp_path):
    files = {"src/main.cu": "#include BACKEND", "src/deep/a.h": "", "src/other.cu": "", "b.h": ""}
    assert included(tmp_path, files)[0] == ["src/deep/a.h"]


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("setup.py", 'Extension(libraries=["cublas", "m", "cuda"])', ["cublas", "cuda_driver"]),
        ("setup.py", 'Extension(libraries=["cudart"]); print("cuda")', []),
        ("CMakeLists.txt", "target_link_libraries(a cusparse cuda)", ["cuda_driver", "cusparse"]),
        ("a.cu", "#include <hiprand/hiprand.h>\n#include <nvrtc.h>", ["curand", "nvrtc"]),
    ],
)
def test_every_library_that_a_project_names_is_found(tmp_path, name, text, labels):
    (tmp_path / name).write_text(text)
    assert mentioned_in(tmp_path) == labels
