"""Turn a declared config into an entry of the config table, with the recipe of its SDK."""

import hashlib
import json
import re
from typing import Any

from gpuwheel.catalog.declarations import SOURCES, Declaration
from gpuwheel.common.errors import UsageError, unknown

Entry = dict[str, Any]

# Cross-compiling relies on the layout of conda's packages.
_IN_VENDORS_LAYOUT: Entry = {"vendor-layout": True, "cross-gcc": {}}


def declared_entry(name: str, fields: Declaration, entries: dict[str, Entry]) -> Entry:
    """Return a declared config's entry, given the earlier ones with their vendors' keys."""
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
    _check_companions(name, fields, given)

    entry = base | {"declaration": given} | _release(name, given, base) | _archs(name, given, base)
    if any(key in given for key in SOURCES):
        return entry | _sdk(name, given, base)
    if "sdk" in base:
        # A recipe may have a place for the version, and then names other packages.
        same = entry["version"] == base["version"]
        pins = base["sdk"].get("pins", like) if same else _pins(name, entry["version"])
        entry["sdk"] = base["sdk"] | {"pins": pins}
    return entry


def _check_companions(name: str, own: Declaration, given: Declaration) -> None:
    for key, needed in {"apt": "packages", "archive": "sha256"}.items():
        if key in given and needed not in given:
            raise UsageError(f"the config {name} has `{key}`, so it needs `{needed}` too.")
    uses = {"packages": ["apt"], "sha256": ["archive"], "root": ["apt", "archive"]}
    for key, sources in uses.items():
        if key in own and not any(source in given for source in sources):
            raise UsageError(f"`{key}` of the config {name} goes only with {' or '.join(sources)}.")


def _release(name: str, given: Declaration, base: Entry) -> Entry:
    old, new = base.get("version", ""), given.get("version")
    if new in (None, old):
        return {}
    if base.get("requires") and old.split(".")[0] != new.split(".")[0]:
        raise UsageError(
            f"the config {name} is version {new}, and `like` one of {old}, whose runtime it would "
            "require. `like` must name a config of the same major version."
        )
    requires = [re.sub(r">=[\d.]+", f">={new}", text) for text in base.get("requires", [])]
    return {"version": new, "requires": requires}


def _archs(name: str, given: Declaration, base: Entry) -> Entry:
    def family(arch: str) -> str:
        return re.sub(r"\d\w*", "", arch)

    own = base.get("archs", [])
    for arch in given.get("archs", []):
        if family(arch) not in map(family, own):
            raise UsageError(f"`archs` of the config {name} has '{arch}'. See `pytools configs`.")
    return {key: given[key] for key in ("archs", "default-archs") if key in given}


def _sdk(name: str, given: Declaration, base: Entry) -> Entry:
    # Other packages in the same layout, as for another release of CUDA.
    if "conda" in given and "sdk" in base and not base.get("vendor-layout"):
        return {"sdk": base["sdk"] | {"conda": given["conda"], "pins": _pins(name, given["conda"])}}
    if "layout" not in base:
        raise UsageError(
            f"gpuwheel cannot take a {base['name']} SDK from there, as the config {name} asks. "
            "CUDA and ROCm can come from any source, and SYCL from `conda`."
        )
    if "folder" in given:
        return _IN_VENDORS_LAYOUT | {"sdk": None}

    source: Entry
    if "apt" in given:
        address, *suite = given["apt"].split()
        source = {"apt": {" ".join(suite): given["packages"]}, "addresses": {"apt": address}}
    elif "archive" in given:
        source = {"archive": given["sha256"], "addresses": {"url": given["archive"]}}
    else:
        source = {"conda": given["conda"]}
    root = given.get("root", base["layout"]["root"] if "apt" in given else ".").rstrip("/")
    prefix = "" if root == "." else root + "/"
    layout = {
        "keep": [prefix + glob for glob in base["layout"]["keep"]],
        "drop": base["layout"].get("drop", []),
        "move": {root: "."} if prefix else {},
    }
    wanted = {key: value for key, value in source.items() if key != "addresses"}
    pins = _pins(name, [wanted, given.get("version")])
    recipe = source | layout | {"pins": pins, "program": base["layout"]["program"]}
    return _IN_VENDORS_LAYOUT | {"sdk": recipe}


def _pins(name: str, wanted: object) -> str:
    """Return the lock entry's name, which changes with the packages but not with an address."""
    return f"{name}-{hashlib.sha256(json.dumps(wanted).encode()).hexdigest()[:8]}"
