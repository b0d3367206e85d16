"""Read and write a compiler's dependency file, which is a rule in make's syntax."""

import os
from collections.abc import Iterable

# In place of an escaped space, while the text is split into words.
_SPACE = b"\0"


def read_depfile(text: bytes) -> list[str]:
    """Return the files that the rule depends on."""
    text = text.partition(b": ")[2]
    for escaped, meant in [(b"\\\n", b" "), (b"\\ ", _SPACE), (b"\\#", b"#"), (b"$$", b"$")]:
        text = text.replace(escaped, meant)
    return [os.fsdecode(word.replace(_SPACE, b" ")) for word in text.split()]


def take_depfile(path: str) -> list[str]:
    """Read and delete a dependency file. Plain assembly leaves none."""
    if not os.path.exists(path):
        return []
    with open(path, "rb") as stream:
        os.unlink(path)
        return read_depfile(stream.read())


def listing_only(arguments: list[str], depfile: str) -> list[str]:
    """Return a compile's arguments so that it only writes its dependency file.

    That cannot be /dev/stdout, which icpx would replace with a file.
    """
    kept, words = [], iter(arguments)
    for word in words:
        if word in ("-o", "-MF"):  # nvcc would write to the first.
            next(words, None)
        elif word not in ("-c", "-dc", "--compile", "--device-c", "-MD"):
            kept.append(word)
    # To list the host pass, icpx would first compile the device pass.
    kept += ["-fsycl-device-only"] if "-fsycl" in kept else []
    return [*kept, "-M", "-MF", depfile]


def depfile_text(target: str, files: Iterable[str]) -> bytes:
    words = " ".join(f.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$") for f in files)
    return os.fsencode(f"{target}: {words}\n")
