"""Find the vendors' libraries that a project's files mention, so that its build has them."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gpuwheel.catalog.config import Config
from gpuwheel.common.extract import files_below
from gpuwheel.common.files import write_text
from gpuwheel.common.safe_archives import DAMAGE

_BUILD_FILE = re.compile(
    r"\.(c|cc|cpp|cxx|cu|cuh|h|hip|hpp|cmake|build|mk)$"
    r"|(^|/)(CMakeLists\.txt|Makefile|setup\.(py|cfg))$"
)
_MENTION_STARTS = (rb'include\s*[<"](?:\w+/)?', b"CUDA::", b"-l", rb"find_package\s*\(\s*")
# As in setup.py's `libraries=[...]`, and CMake's target_link_libraries(...).
_LINK_LIST = re.compile(rb"libraries\W[^)]*")
#: Before a label, it says that the files have a copy of the library.
_OWN_COPY = "-"


def mentioned_libraries(
    snapshot: Path, additions: Mapping[str, Path], configs: Collection[Config]
) -> list[str]:
    """Return labels of gpuwheel. `additions` are patches and downloads, by their hashes."""
    patterns = _patterns(configs)
    copies = {
        library["vendored-as"]: label
        for config in configs
        for label, library in config.libraries.items()
        if "vendored-as" in library
    }
    memo = snapshot.with_suffix(".libraries")
    lines = memo.read_text(encoding="ascii").splitlines() if memo.exists() else []
    known = {state: labels for state, *labels in map(str.split, lines)}
    search = zlib.crc32(repr((patterns, copies)).encode())
    found = {}
    for name, source in {str(snapshot.stat().st_ctime_ns): snapshot, **additions}.items():
        state = f"{name}-{search}"
        found[state] = known[state] if state in known else _search(source, patterns, copies)
    if found != known:
        write_text(memo, "\n".join(" ".join([state, *each]) for state, each in found.items()))
    words = {word for each in found.values() for word in each}
    return [label for label in patterns if label in words and _OWN_COPY + label not in words]


def _patterns(configs: Collection[Config]) -> dict[str, str]:
    """Return for each label how a header or a link name of it starts, under any vendor."""
    starts: dict[str, set[str]] = {}
    for config in configs:
        for label, library in config.libraries.items():
            own = [library["mention"]] if "mention" in library else library.get("links", [])
            starts.setdefault(label, set()).update(own)
    return {label: "|".join(sorted(each)) for label, each in sorted(starts.items()) if each}


def _search(source: Path, patterns: dict[str, str], copies: dict[str, str]) -> list[str]:
    # Backwards, so that hipblaslt is tried before hipblas.
    groups = [f"(?P<{label}>{each})" for label, each in reversed(patterns.items())]
    name = f"(?:{'|'.join(groups)})".encode()
    # Apart, since a pattern that starts with plain text is found much faster.
    mentions = [re.compile(start + name) for start in _MENTION_STARTS]
    found: set[str] = set()
    # What is wrong with a download is for the build to say, if it reads that.
    with suppress(*DAMAGE):
        for path, text in _files_in(source):
            found |= {_OWN_COPY + each for end, each in copies.items() if path.endswith(f"/{end}")}
            matches = [match for pattern in mentions for match in pattern.finditer(text)]
            matches += re.finditer(rb"\W" + name, b" ".join(_LINK_LIST.findall(text)) + b" ")
            found.update(str(match.lastgroup) for match in matches)
    return sorted(found)


def _files_in(source: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path and text. In a folder or an archive, only build files have a text."""
    if source.is_dir():
        for path in filter(Path.is_file, files_below(source)):
            yield str(path), path.read_bytes() if _BUILD_FILE.search(str(path)) else b""
    elif tarfile.is_tarfile(source):
        with tarfile.open(source) as tar:
            for member in tar:
                is_read = member.isfile() and _BUILD_FILE.search(member.name)
                contents = tar.extractfile(member) if is_read else None
                yield member.name, contents.read() if contents else b""
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            for name in archive.namelist():
                yield name, archive.read(name) if _BUILD_FILE.search(name) else b""
    else:
        yield source.name, source.read_bytes()
