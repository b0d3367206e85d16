"""A recorded compile and its result. Actions write these, and `pytools` reads them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpuwheel.actions.replay.file_lists import Blobs, from_lists

#: The root of the build sandbox: the same in every build, since compilers write their paths into
#: what they make. A unit names it so even where a weak sandbox lies elsewhere.
ROOT = "/gpuwheel"
#: The time of every file in it. A zip cannot hold one before 1980.
EPOCH = 315619200
#: A unit's names for folders whose real names have the Python version.
PYTHON_HEADERS = f"{ROOT}/inputs/python/include/python3.x"
SITE_PACKAGES = f"{ROOT}/venv/lib/python3.x/site-packages"
#: Where the build requirements are installed, and where the links there lead.
PACKAGE_FOLDERS = (SITE_PACKAGES, f"{ROOT}/inputs/requirements/pypi")
#: Python's own headers, and those whose text may name its API in a source that is shared.
PYTHON_FILES = (f"{PYTHON_HEADERS}/", f"{ROOT}/include/crypt.h")
_UNCHECKED = (*PYTHON_FILES, *(f"{folder}/pybind11/include/" for folder in PACKAGE_FOLDERS))

#: The values of `Unit.python` for an attempt to compile once for every Python.
SHARED_PYTHON = "shared"
NO_PYTHON = "none"
#: The value of `CompileResult.serves` where that has worked.
EVERY_PYTHON = "every"

#: In each placeholder object, and so in whatever is linked from one.
PLACEHOLDER_MARK = b"gpuwheel-placeholder-object"


def known_as(path: str) -> str:
    """Return the name by which the user knows a file of the build sandbox."""
    return re.sub(f"^({ROOT}/project|{'|'.join(PACKAGE_FOLDERS)})/", "", path)


@dataclass(frozen=True)
class Unit:
    """All that can change an object, apart from the cell's locked compilers and torch."""

    compiler: str
    folder: str
    arguments: list[str]
    variables: dict[str, str]
    #: Absolute paths.
    source: str
    output: str
    #: The sha256s of the lists of the files that it may read, and the folders that must exist.
    file_lists: list[str]
    folders: list[str]
    uses_torch: bool
    has_conda: bool
    #: The Python whose headers are among the files, or one of the two values above, or nothing.
    python: str = ""
    #: The key of the attempt whose object it takes, if that serves its Python.
    attempt: str = ""

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.fields(), sort_keys=True).encode()).hexdigest()[:20]

    @property
    def is_attempt(self) -> bool:
        return self.python in (SHARED_PYTHON, NO_PYTHON)

    @property
    def name(self) -> str:
        return known_as(self.source)

    def files(self, blobs: Blobs) -> dict[str, str]:
        """Return each file that it may read, with its sha256."""
        return from_lists(self.file_lists, blobs)

    def own_texts(self, blobs: Blobs) -> Iterator[bytes]:
        """Yield all that must be free of Python's API."""
        yield from (os.fsencode(w.partition("=")[2]) for w in self.arguments if "=" in w)
        files = self.files(blobs)
        yield from (blobs(sha) for path, sha in files.items() if not path.startswith(_UNCHECKED))

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True)
class CompileResult:
    #: EVERY_PYTHON, or one Python's name. Empty if there is no object, as after an error.
    serves: str
    #: What the compiler printed.
    messages: str
    #: The locked files that it read, by its dependency file.
    read: list[str]
