"""Call one hook of the project's backend, and write its result to a file."""

from __future__ import annotations

import importlib
import itertools
import json
import os
import sys
import tempfile
import traceback
from typing import Any


def main(call_file: str) -> None:
    with open(call_file, encoding="utf-8") as stream:
        call = json.load(stream)
    result: dict[str, Any] = {}
    sys.path[:0] = map(os.path.abspath, call["backend_path"])
    sys.meta_path.append(_TorchWatch(result))
    # Compilers write paths into what they make, so a temporary build folder gets a stable name.
    vars(tempfile)["_name_sequence"] = map("{:08x}".format, itertools.count())
    try:
        hook = getattr(_backend(call["backend"]), call["hook"], None)
        result["value"] = hook(*call["arguments"]) if hook else []
    except ModuleNotFoundError as error:
        result["missing_module"] = error.name
        raise
    finally:
        with open(call["result"], "w", encoding="utf-8") as stream:
            json.dump(result, stream)


class _TorchWatch:
    """The last import finder, which notes that setup.py has looked for torch in vain.

    Many a setup.py that finds no torch builds no extension.
    """

    def __init__(self, result: dict[str, Any]) -> None:
        self._result = result

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "torch":
            files = [frame.filename for frame in traceback.extract_stack()[:-1]]
            importer = next(file for file in reversed(files) if "importlib" not in file)
            # setuptools runs setup.py as a string.
            if importer == "<string>" or importer.endswith("setup.py"):
                self._result["missed_torch"] = True


def _backend(name: str) -> Any:
    module, _, attributes = name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend
