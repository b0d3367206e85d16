"""Find the vendors' libraries that a project's files mention, so that its build has them."""

import re
import tarfile
from pathlib import Path

from gpuwheel.common.files import write_text

#: Label -> what follows `-l`.
_LINK_NAMES = {
    "cublas": ("cublas", "hipblas"),
    "cuda_driver": ("cuda",),
    "curand": ("curand", "hiprand"),
    "cusparse": ("cusparse", "hipsparse"),
    "nvrtc": ("nvrtc", "hiprtc"),
}
_BUILD_FILE = re.compile(
    r"\.(c|cc|cpp|cxx|cu|cuh|h|hip|hpp|cmake|build|mk)$|/(CMakeLists\.txt|Makefile|setup\.(py|cfg))$"
)
_NAME = (
    rb"(cublas|curand|cusparse|nvrtc|hipblas|hiprand|hipsparse|hiprtc|cuda(?=\.h|_driver|[\s\"']))"
)
# Apart, since a pattern that starts with plain text is found much faster.
_MENTIONS = [re.compile(start + _NAME) for start in (rb'include\s*[<"](?:\w+/)?', b"CUDA::", b"-l")]
# As in setup.py's `libraries=[...]`, and CMake's target_link_libraries(...).
_LINK_LIST = re.compile(rb"libraries\W[^)]*")


def mentioned_libraries(archive: Path) -> list[str]:
    """Return labels of gpuwheel. The answer is kept for as long as the archive is untouched."""
    memo, state = archive.with_suffix(".libraries"), str(archive.stat().st_ctime_ns)
    known, *labels = memo.read_text(encoding="ascii").split() if memo.exists() else [""]
    if known != state:
        names = _mentioned_names(archive)
        labels = [label for label, each in _LINK_NAMES.items() if names.intersection(each)]
        write_text(memo, " ".join([state, *labels]))
    return labels


def _mentioned_names(archive: Path) -> set[str]:
    names: set[bytes] = set()
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and _BUILD_FILE.search(member.name):
                contents = tar.extractfile(member)
                text = contents.read() if contents else b""
                names.update(name for pattern in _MENTIONS for name in pattern.findall(text))
                names.update(re.findall(rb"\W" + _NAME, b" ".join(_LINK_LIST.findall(text)) + b" "))
    return {name.decode() for name in names}
