"""The recipe of the locked Bazel registry, from `third_party/registry.toml`."""

import json
import posixpath
from functools import cache
from typing import Any

from gpuwheel.catalog.recipe import extend
from gpuwheel.common.files import read_toml
from gpuwheel.common.paths import module_root

REGISTRY = "bazel-registry"

_EMPTY_MODULE = (
    "fail(\"the {name} of gpuwheel's locked registry is empty. "
    'Name a registry that has the real one, with `common --registry=ADDRESS` in .bazelrc.")\n'
)

Module = dict[str, Any]


def registry_entry() -> dict[str, Any]:
    """Return the registry as an SDK's table entry."""
    entry = {"write": {"bazel_registry.json": json.dumps({"module_base_path": "sources"})}}
    for name, module in _table()["modules"].items():
        entry = extend(entry, _registry_files(name, module))
        if "debian" in module:
            entry = extend(entry, _origins(name, module))
    return entry


def offered_versions() -> dict[str, list[str]]:
    """Return the versions that this registry offers of each module that is not empty."""
    modules = _table()["modules"]
    return {name: _versions(module) for name, module in modules.items() if "debian" in module}


@cache
def _table() -> dict[str, Any]:
    return read_toml(module_root() / "third_party/registry.toml")


def _versions(module: Module) -> list[str]:
    return [*module["versions"], *module.get("copies", {})]


def _origins(name: str, module: Module) -> dict[str, Any]:
    package, archive = module["debian"]["package"], module["github"]
    folder = f"usr/share/bazel/{module['debian']['folder']}"
    second_origin = {"replaces": package, "root": archive.get("root", ""), "folder": folder}
    return {
        "debian": {_table()["suite"]: [package]},
        "github": {name: {"file": archive["file"], "sha256": archive["sha256"]}},
        "second-origins": {name: second_origin},
        "keep": [f"{folder}/{path}" for path in module["keep"]],
        "move": {folder: f"sources/{name}"},
        "drop-lines": {f"sources/{name}/{p}": s for p, s in module.get("drop-lines", {}).items()},
    }


def _registry_files(name: str, module: Module) -> dict[str, Any]:
    copies = module.get("copies", {})
    write = {}
    for version in _versions(module):
        tree = f"{name}-{version}" if version in copies else name
        text = _module_file(name, version, module)
        source = {"type": "local_path", "path": tree}
        write[f"modules/{name}/{version}/MODULE.bazel"] = text
        write[f"modules/{name}/{version}/source.json"] = json.dumps(source)
        stand_ins = _stand_in_files(name, copies.get(version, module).get("stand-ins", {}))
        files = module.get("files", {}) | stand_ins | {"MODULE.bazel": text}
        if "debian" not in module:
            files["BUILD"] = _EMPTY_MODULE.format(name=name)
        write |= {f"sources/{tree}/{path}": contents for path, contents in files.items()}
    return {"write": write, "copy": {f"sources/{name}-{v}": f"sources/{name}" for v in copies}}


def _stand_in_files(module: str, symbols_by_file: dict[str, list[str]]) -> dict[str, str]:
    if not symbols_by_file:
        return {}
    shared = (module_root() / "third_party/stand_ins.bzl").read_text(encoding="utf-8")
    files = {"stand_ins/BUILD": "", "stand_ins/stand_ins.bzl": shared}
    for path, symbols in symbols_by_file.items():
        lines = ['load("//stand_ins:stand_ins.bzl", "stand_in")']
        lines += [f'{symbol} = stand_in("{symbol}", "{module}")' for symbol in symbols]
        files |= {path: "\n".join([*lines, ""]), f"{posixpath.dirname(path)}/BUILD": ""}
    return files


def _module_file(name: str, version: str, module: Module) -> str:
    level = module.get("compatibility-level", 0)
    lines = [f'module(name = "{name}", version = "{version}", compatibility_level = {level})']
    for dep, dep_version in module.get("deps", {}).items():
        lines.append(f'bazel_dep(name = "{dep}", version = "{dep_version}")')
    return "\n".join([*lines, *module.get("statements", []), ""])
