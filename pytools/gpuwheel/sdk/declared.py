"""From a declared config to an entry of the config table, with the recipe of its SDK."""

import hashlib
import json
from typing import Any

from gpuwheel.errors import UsageError, unknown
from gpuwheel.sdk.declarations import SOURCES, Declaration

Entry = dict[str, Any]


def declared_entry(name: str, fields: Declaration, entries: dict[str, Entry]) -> Entry:
    """`entries` are the configs so far, each merged with its vendor's table."""
    like = fields.get("like", name)
    if like not in entries:
        if "like" in fields:
            raise unknown("config", like, entries, f" (in `like` of {name})")
        raise UsageError(f'the config {name} needs `like`, the nearest config: like = "cu124".')
    base = entries[like]
    inherited = dict(base.get("declaration", {}))
    for key in SOURCES if any(key in fields for key in SOURCES) else ():
        inherited.pop(key, None)
    if like != name:
        inherited.pop("torch-index", None)
    given = inherited | fields

    entry = base | {
        key: given[key] for key in ("archs", "default-archs", "version") if key in given
    }
    entry["declaration"] = given
    if "version" in base:
        old, new = f">={base['version']}", f">={entry['version']}"
        entry["requires"] = [text.replace(old, new) for text in base.get("requires", [])]
    if "torch-index" in given:
        entry |= {"torch-from-cuda": False, "newest-torch": ""}
    if any(key in given for key in SOURCES):
        return entry | _sdk(name, given, base)
    if "sdk" in base:
        entry["sdk"] = {"pins": like} | base["sdk"]
    return entry


def _sdk(name: str, given: Declaration, base: Entry) -> Entry:
    for key, partner in {"apt": "packages", "archive": "sha256"}.items():
        if key in given and partner not in given:
            raise UsageError(f"the config {name} has `{key}`, so it needs `{partner}` too.")
    # Other packages in the same layout, as for another release of CUDA.
    if "conda" in given and "sdk" in base and not base.get("maker-layout"):
        return {"sdk": base["sdk"] | {"conda": given["conda"], "pins": _pins(name, given["conda"])}}
    if "maker" not in base:
        raise UsageError(
            f"gpuwheel cannot take a {base['name']} SDK from there, as the config {name} asks. "
            "CUDA and ROCm can come from any source, and SYCL from `conda`."
        )
    if "folder" in given:
        return {"maker-layout": True, "sdk": None}

    source: Entry
    if "apt" in given:
        address, *suite = given["apt"].split()
        source = {"apt": {" ".join(suite): given["packages"]}, "addresses": {"apt": address}}
    elif "archive" in given:
        source = {"archive": given["sha256"], "addresses": {"url": given["archive"]}}
    else:
        source = {"conda": given["conda"]}
    root = given.get("root", base["maker"]["root"] if "apt" in given else ".").rstrip("/")
    prefix = "" if root == "." else root + "/"
    layout = {
        "keep": [prefix + glob for glob in base["maker"]["keep"]],
        "drop": base["maker"].get("drop", []),
        "move": {root: "."} if prefix else {},
    }
    wanted = {key: value for key, value in source.items() if key != "addresses"}
    pins = _pins(name, [wanted, given.get("version")])
    return {"maker-layout": True, "sdk": source | layout | {"pins": pins}}


def _pins(name: str, wanted: object) -> str:
    """The lock entry, which a change of the declaration leaves behind. A new address does not."""
    return f"{name}-{hashlib.sha256(json.dumps(wanted).encode()).hexdigest()[:8]}"
