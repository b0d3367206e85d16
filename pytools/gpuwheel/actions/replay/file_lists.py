"""Store a compile's files as short lists, which other compiles share.

A source of a large project can reach thousands of headers, and mostly the same as its neighbours.
With one list for each, a recording would grow with the product of sources and headers.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping

#: Gives the contents that have a sha256.
Blobs = Callable[[str], bytes]

_MEAN_LENGTH = 32


def to_lists(files: Mapping[str, str]) -> dict[str, bytes]:
    """Cut a map from paths to sha256s into lists, and return those by their own sha256s."""
    lists: list[dict[str, str]] = []
    for path in sorted(files):
        # A path alone decides whether it starts a list, so one more file changes just its own.
        if not lists or zlib.crc32(os.fsencode(path)) % _MEAN_LENGTH == 0:
            lists.append({})
        lists[-1][path] = files[path]
    texts = [json.dumps(each).encode() for each in lists]
    return {hashlib.sha256(text).hexdigest(): text for text in texts}


def from_lists(digests: Iterable[str], blobs: Blobs) -> dict[str, str]:
    """Return each path of these lists, with its sha256."""
    return {path: sha for digest in digests for path, sha in json.loads(blobs(digest)).items()}
