"""Recognise the vendors' libraries that gpuwheel has labels for."""

import re
from collections.abc import Iterable
from pathlib import Path

#: Label -> what follows `-l`.
_LINK_NAMES = {
    "cublas": ("cublas", "cublasLt", "hipblas"),
    "cuda_driver": ("cuda",),
    "curand": ("curand", "hiprand"),
    "cusparse": ("cusparse", "hipsparse"),
    "nvrtc": ("nvrtc", "hiprtc"),
}
_BUILD_FILES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp", ".cmake", ".build", ".mk")
_BUILD_NAMES = ("CMakeLists.txt", "Makefile", "setup.py")
_NAME = (
    rb"(cublas|curand|cusparse|nvrtc|hipblas|hiprand|hipsparse|hiprtc|cuda(?=\.h|_driver|[\s\"']))"
)
_MENTION = re.compile(rb'(?:include\s*[<"](?:\w+/)?|CUDA::|\W-l)' + _NAME)
# As in setup.py's `libraries=[...]`, and CMake's target_link_libraries(...).
_LINK_LIST = re.compile(rb"libraries\W[^)]*")


def label_for(link_name: str) -> str | None:
    return next((label for label, names in _LINK_NAMES.items() if link_name in names), None)


def labels_for_headers(headers: Iterable[str]) -> set[str]:
    """Only cuRAND and NVRTC have headers that the SDKs lack."""
    names = [header.rpartition("/")[2] for header in headers]
    return {
        label
        for label in ("curand", "nvrtc")
        if any(name.startswith(_LINK_NAMES[label]) for name in names)
    }


def mentioned_in(project: Path) -> list[str]:
    files = [p for p in project.rglob("*") if p.suffix in _BUILD_FILES or p.name in _BUILD_NAMES]
    names = set()
    for text in (path.read_bytes() for path in files if path.is_file()):
        names.update(_MENTION.findall(text))
        names.update(re.findall(rb"\W" + _NAME, b" ".join(_LINK_LIST.findall(text)) + b" "))
    return sorted({label for name in names if (label := label_for(name.decode()))})
