"""Choose where Bazel takes its modules from: the locked registry, or the real one."""

import ast
import os
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.bazel.project_files import (
    flag_values,
    goes_without_bzlmod,
    module_texts,
    pinned_version,
)
from gpuwheel.sdk.registry import REGISTRY, offered_versions, placeholders
from gpuwheel.sdk.store import Store

_CENTRAL_REGISTRY = "bcr.bazel.build"


@dataclass(frozen=True)
class _Call:
    """A call in a MODULE.bazel. An argument that is no plain string is None."""

    function: str
    positional: list[str | None]
    named: dict[str | None, str | None]


def registry_flags(workspace: Path, store: Store, bazel_version: str) -> list[str]:
    """The flags that say where modules come from, and whether Bazel's lock file records them."""
    wanted = {} if goes_without_bzlmod(workspace) else other_modules(workspace)
    if not wanted:
        # gpuwheel's lock pins these modules, so Bazel's own would add nothing.
        return [_locked_registry_flag(store), "--lockfile_mode=off"]
    # Given again for every command, since the project may give them for `build` alone.
    own = flag_values(workspace, "registry")
    flags = [f"--registry={address}" for address in own]
    # A company's registry may hold only its own modules, and not those that Bazel itself needs.
    may_lack_some = own and not any(_CENTRAL_REGISTRY in address for address in own)
    if may_lack_some and not placeholders() & set(wanted.items()):
        flags.append(_locked_registry_flag(store))
    if pinned_version(workspace) not in ("", bazel_version):
        # The project's lock file is in another release's format, and ours would overwrite it.
        flags.append("--lockfile_mode=off")
    if store.network.offline:
        flags.append("--repository_disable_download")
    return flags


def other_modules(workspace: Path) -> dict[str, str]:
    """The modules that a project needs and the locked registry cannot give, with their versions."""
    local = {
        name: workspace / path.replace("%workspace%", str(workspace))
        for name, _, path in (v.partition("=") for v in flag_values(workspace, "override_module"))
    }
    root = list(_calls(workspace))
    wanted = {}
    for call in root:
        name, path = call.named.get("module_name") or "", call.named.get("path")
        if call.function == "local_path_override" and path:
            local.setdefault(name, workspace / path)
        elif call.function.endswith("_override"):
            wanted[name] = ""
    local.pop("gpuwheel", None)
    wanted |= dict(_needs(root))
    for folder in local.values():
        # Bazel heeds a development dependency only in the root module.
        wanted |= dict(_needs([c for c in _calls(folder) if "dev_dependency" not in c.named]))
    return {name: v for name, v in wanted.items() if name != "gpuwheel" and name not in local}


def _needs(calls: list[_Call]) -> Iterator[tuple[str, str]]:
    offered, locked_repositories = offered_versions(), {}
    for call in calls:
        if call.function == "bazel_dep":
            name = call.named.get("name") or "a computed name"
            if (version := call.named.get("version") or "") in offered.get(name, []):
                locked_repositories[call.named.get("repo_name") or name] = name
            else:
                yield name, version
    for call in calls:
        # These need the repositories that a reduced MODULE.bazel leaves out.
        if call.function in ("use_extension", "use_repo_rule"):
            label = next(iter([*call.positional, *call.named.values()]), None) or ""
            if module := locked_repositories.get(label.lstrip("@").partition("//")[0]):
                yield module, ""


def _calls(folder: Path) -> Iterator[_Call]:
    for text in module_texts(folder):
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except (SyntaxError, ValueError):
            continue  # Bazel reports it, with its place.
        variables = {
            target.id: _string(node.value, {})
            for node in nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                positional = [_string(argument, variables) for argument in node.args]
                named = {each.arg: _string(each.value, variables) for each in node.keywords}
                yield _Call(node.func.id, positional, named)


def _string(node: ast.expr, variables: dict[str, str | None]) -> str | None:
    if isinstance(node, ast.Name):
        return variables.get(node.id)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _locked_registry_flag(store: Store) -> str:
    # Bazel holds a path's bytes as Latin-1 characters.
    path = os.fsencode(store.fetch(REGISTRY)).decode("latin-1")
    return f"--registry=file://{urllib.parse.quote(path)}"
