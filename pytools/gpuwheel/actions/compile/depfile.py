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


def listing_only(arguments: list[str]) -> list[str]:
    """Return a compile's arguments so that it only prints its dependency file."""
    kept = [word for word in arguments if word not in ("-c", "-dc", "--compile", "--device-c")]
    return [*kept, "-M", "-MF", "/dev/stdout"]


def depfile_text(target: str, files: Iterable[str]) -> bytes:
    escapes = str.maketrans({" ": "\\ ", "#": "\\#", "$": "$$"})
    words = " ".join(file.translate(escapes) for file in files)
    return os.fsencode(f"{target}: {words}\n")
