"""Find the vendors' libraries that a project's files mention, so that its build has them."""

import re
import tarfile
import zlib
from collections.abc import Collection
from pathlib import Path

from gpuwheel.catalog.config import Config
from gpuwheel.common.files import write_text

_BUILD_FILE = re.compile(
    r"\.(c|cc|cpp|cxx|cu|cuh|h|hip|hpp|cmake|build|mk)$|/(CMakeLists\.txt|Makefile|setup\.(py|cfg))$"
)
_MENTION_STARTS = (rb'include\s*[<"](?:\w+/)?', b"CUDA::", b"-l", rb"find_package\s*\(\s*")
# As in setup.py's `libraries=[...]`, and CMake's target_link_libraries(...).
_LINK_LIST = re.compile(rb"libraries\W[^)]*")


def mentioned_libraries(archive: Path, configs: Collection[Config]) -> list[str]:
    """Return labels of gpuwheel. The answer is kept for as long as the archive is untouched."""
    patterns = _patterns(configs)
    copies = {
        library["vendored-as"]: label
        for config in configs
        for label, library in config.libraries.items()
        if "vendored-as" in library
    }
    memo = archive.with_suffix(".libraries")
    state = f"{archive.stat().st_ctime_ns}-{zlib.crc32(repr(patterns).encode())}"
    known, *labels = memo.read_text(encoding="ascii").split() if memo.exists() else [""]
    if known != state:
        labels = _mentioned_labels(archive, patterns, copies)
        write_text(memo, " ".join([state, *labels]))
    return labels


def _patterns(configs: Collection[Config]) -> dict[str, str]:
    """Return for each label how a header or a link name of it starts, under any vendor."""
    starts: dict[str, set[str]] = {}
    for config in configs:
        for label, library in config.libraries.items():
            own = [library["mention"]] if "mention" in library else library.get("links", [])
            starts.setdefault(label, set()).update(own)
    return {label: "|".join(sorted(each)) for label, each in sorted(starts.items()) if each}


def _mentioned_labels(archive: Path, patterns: dict[str, str], copies: dict[str, str]) -> list[str]:
    # Backwards, so that hipblaslt is tried before hipblas.
    groups = [f"(?P<{label}>{each})" for label, each in reversed(patterns.items())]
    name = f"(?:{'|'.join(groups)})".encode()
    # Apart, since a pattern that starts with plain text is found much faster.
    mentions = [re.compile(start + name) for start in _MENTION_STARTS]
    found: set[str | None] = set()
    vendored = set()
    with tarfile.open(archive) as tar:
        for member in tar:
            vendored |= {label for end, label in copies.items() if member.name.endswith(f"/{end}")}
            if member.isfile() and _BUILD_FILE.search(member.name):
                contents = tar.extractfile(member)
                text = contents.read() if contents else b""
                matches = [match for pattern in mentions for match in pattern.finditer(text)]
                matches += re.finditer(rb"\W" + name, b" ".join(_LINK_LIST.findall(text)) + b" ")
                found.update(match.lastgroup for match in matches)
    return [label for label in patterns if label in found - vendored]
