"""The recipe of an offline Bazel registry, made of Debian's packages."""

import json
from typing import Any


def registry_entry(table: dict[str, Any]) -> dict[str, Any]:
    """Turn `third_party/registry.toml` into an SDK's table entry."""
    packages, move, drop_lines = [], {}, {}
    write = {"bazel_registry.json": json.dumps({"module_base_path": "sources"})}
    for name, module in table["modules"].items():
        if "package" in module:
            packages.append(module["package"])
            move[f"usr/share/bazel/{module['folder']}"] = f"sources/{name}"
        for path, text in module.get("files", {}).items():
            write[f"sources/{name}/{path}"] = text
        for path, start in module.get("drop-lines", {}).items():
            drop_lines[f"sources/{name}/{path}"] = start
        for version in module["versions"]:
            write[f"modules/{name}/{version}/MODULE.bazel"] = _module_file(name, version, module)
            write[f"modules/{name}/{version}/source.json"] = json.dumps(
                {"type": "local_path", "path": name}
            )
        write[f"sources/{name}/MODULE.bazel"] = _module_file(name, module["versions"][-1], module)
    layout = {"keep": list(move), "move": move, "write": write, "drop-lines": drop_lines}
    return {"debian": {table["suite"]: packages}} | layout


def _module_file(name: str, version: str, module: dict[str, Any]) -> str:
    level = module.get("compatibility-level", 0)
    lines = [f'module(name = "{name}", version = "{version}", compatibility_level = {level})']
    for dep, dep_version in module.get("deps", {}).items():
        lines.append(f'bazel_dep(name = "{dep}", version = "{dep_version}")')
    return "\n".join([*lines, *module.get("statements", []), ""])
