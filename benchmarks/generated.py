"""A project of any size, with sources so small that the build's own work shows."""

import json
import shutil
import textwrap
from pathlib import Path

from support.sdks import ROOT
from support.small_wheels import EXTENSION, LOAD, MODULE, PYPROJECT, WHEEL

_HOST = '#include "part{0}.h"\n#include <vector>\nint part{0}(int x) {{ return std::vector<int>(x).size(); }}\n'  # noqa: E501
_KERNEL = '#include "part{0}.h"\n__global__ void kernel{0}(int* x) {{ *x = {0}; }}\n'


def write_project(folder: Path, sources: int) -> None:
    """One library. Each source has a header, and one in five is CUDA."""
    files = {"pyproject.toml": PYPROJECT, "module.c": textwrap.dedent(MODULE)}
    files["part0.cc"] = 'extern "C" const char* answer() { return "42"; }\n'
    for number in range(1, sources):
        suffix, text = ("cu", _KERNEL) if number % 5 == 1 else ("cc", _HOST)
        files[f"part{number}.{suffix}"] = text.format(number)
        files[f"part{number}.h"] = f"int part{number}(int);\n"
    lists = {"srcs": ".cc", "hdrs": ".h", "cuda_srcs": ".cu"}
    attributes = "".join(f", {name} = glob({json.dumps(['*' + s])})" for name, s in lists.items())
    files["BUILD"] = f'{LOAD}gpu_library(name = "lib"{attributes})\n{EXTENSION}{WHEEL}'
    folder.mkdir()
    shutil.copy(ROOT / "examples/softmax/MODULE.bazel", folder)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
