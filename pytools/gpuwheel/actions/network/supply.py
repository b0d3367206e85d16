"""Look an address up among a build's `downloads`, and note it if it is not there."""

import json
import os
import re
from urllib.parse import unquote

#: Below the sandbox's root: the files, with a table of them, and the addresses that were missed.
FOLDER = "downloads"
TABLE = "table.json"
MISSED = "missed"
FILE, REPOSITORY = "file", "repository"


def key(kind: str, address: str) -> str:
    """Return a text that all spellings of one address share."""
    address = re.sub(r"^\w+://([^/]*@)?", "", unquote(address.partition("#")[0]))
    host, slash, path = address.partition("/")
    if kind == REPOSITORY:
        path = path.rstrip("/").removesuffix(".git")
    return f"{kind} {re.sub(':(80|443)$', '', host.lower())}{slash}{path}"


def find(folder: str, kind: str, address: str) -> str | None:
    """Return the path of the file or the repository that stands for an address."""
    with open(os.path.join(folder, TABLE), encoding="utf-8") as stream:
        name = json.load(stream).get(key(kind, address))
    if name:
        return os.path.join(folder, name)
    with open(os.path.join(folder, MISSED), "a", encoding="utf-8") as stream:
        stream.write(f"{kind} {address}\n")
    return None


def is_wheel(address: str) -> bool:
    return address.endswith(".whl")
