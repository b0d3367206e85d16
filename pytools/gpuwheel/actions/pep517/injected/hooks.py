"""Call one hook of the project's backend, and write its result to a file."""

from __future__ import annotations

import email.message
import importlib
import itertools
import json
import os
import sys
import tempfile
import traceback
import urllib.error
import urllib.request
from typing import Any


def main(call_file: str) -> None:
    with open(call_file, encoding="utf-8") as stream:
        call = json.load(stream)
    result: dict[str, Any] = {}
    _offer_no_prebuilt_wheels()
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


def _offer_no_prebuilt_wheels() -> None:
    """Answer every download of a wheel with a 404."""
    # Projects that first look for a published wheel build their own only after a 404.
    real = urllib.request.urlopen

    def urlopen(request: Any, *arguments: Any, **options: Any) -> Any:
        address = getattr(request, "full_url", request)
        if address.endswith(".whl") and not address.startswith("file:"):
            raise urllib.error.HTTPError(address, 404, "Not Found", email.message.Message(), None)
        return real(request, *arguments, **options)

    urllib.request.urlopen = urlopen  # type: ignore[assignment]
