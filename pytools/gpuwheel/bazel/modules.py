"""Choose where Bazel takes its modules from: the locked registry, or the real one."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.bazel import project_files
from gpuwheel.bazel.locked_registry import locked_registry_flags
from gpuwheel.bazel.project_files import flag_values, pinned_version
from gpuwheel.catalog.registry import offered_versions
from gpuwheel.common.errors import UsageError
from gpuwheel.fetch.store import Store

_CENTRAL_REGISTRY = "bcr.bazel.build"


@dataclass(frozen=True)
class _Call:
    """A call in a MODULE.bazel. Each argument is text, which is empty if it is computed."""

    function: str
    positional: list[str]
    named: dict[str | None, str]


def registry_flags(workspace: Path, store: Store, bazel_version: str) -> list[str]:
    """Return the flags that say where modules come from, and how Bazel's lock file is used."""
    if not other_modules(workspace):
        # gpuwheel's lock pins these modules, and all versions of one are the same tree.
        flags = ["--lockfile_mode=off", "--check_direct_dependencies=off"]
        return [*locked_registry_flags(store), *flags]
    # Given again for every command, since the project may give them for `build` alone.
    own = flag_values(workspace, "registry")
    flags = [f"--registry={address}" for address in own]
    # A company's registry may hold only its own modules, and not those that Bazel itself needs.
    if own and not any(_CENTRAL_REGISTRY in address for address in own):
        flags += locked_registry_flags(store)
    is_local = bool(own) and all(address.startswith("file:") for address in own)
    return flags + _lock_flags(workspace, bazel_version, store.network.offline, is_local)


def _lock_flags(workspace: Path, bazel_version: str, offline: bool, is_local: bool) -> list[str]:
    flags = ["--repository_disable_download"] if offline else []
    # Bazel reads a registry even so, unless its lock file has the answers.
    needs_lock = offline and not is_local
    if pinned_version(workspace) in ("", bazel_version):
        return [*flags, "--lockfile_mode=error"] if needs_lock else flags
    if needs_lock and not flag_values(workspace, "lockfile_mode"):
        raise UsageError(
            "an offline build takes this project's modules from MODULE.bazel.lock, which belongs "
            f"to Bazel {pinned_version(workspace)}.\n"
            f"  Write {bazel_version} into .bazelversion, and run `pytools fetch` while online."
        )
    # The project's lock file is in another release's format, and ours would overwrite it.
    return [*flags, "--lockfile_mode=off"]


def other_modules(workspace: Path) -> list[str]:
    """Return the modules that a project needs from another registry than the locked one."""
    if project_files.goes_without_bzlmod(workspace):
        return []
    local = {
        name: workspace / path.replace("%workspace%", str(workspace))
        for name, _, path in (v.partition("=") for v in flag_values(workspace, "override_module"))
    }
    root = list(_calls(workspace))
    # A project that names a registry means its modules to come from there.
    offered = {} if flag_values(workspace, "registry") else offered_versions()
    wanted = list(_needs(root, offered))
    for call in root:
        name, path = call.named.get("module_name", ""), call.named.get("path")
        if call.function == "local_path_override" and path:
            local.setdefault(name, workspace / path)
        elif call.function.endswith("_override"):
            wanted.append(name)
    local.pop("gpuwheel", None)
    for folder in local.values():
        # Bazel heeds a development dependency only in the root module.
        calls = [call for call in _calls(folder) if call.named.get("dev_dependency") != "True"]
        wanted += _needs(calls, offered)
    return [name for name in dict.fromkeys(wanted) if name != "gpuwheel" and name not in local]


def _needs(calls: list[_Call], offered: dict[str, list[str]]) -> Iterator[str]:
    locked_repositories = {}
    for call in calls:
        if call.function == "bazel_dep":
            name = call.named.get("name") or "a computed name"
            if call.named.get("version") in offered.get(name, []):
                locked_repositories[call.named.get("repo_name") or name] = name
            else:
                yield name
    for call in calls:
        # These need the repositories that a reduced MODULE.bazel leaves out.
        if call.function in ("use_extension", "use_repo_rule"):
            label = next(iter([*call.positional, *call.named.values()]), "")
            if module := locked_repositories.get(label.lstrip("@").partition("//")[0]):
                yield module


def _calls(folder: Path) -> Iterator[_Call]:
    for text in project_files.module_texts(folder):
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except (SyntaxError, ValueError):
            continue  # Bazel reports it, with its place.
        variables = {
            target.id: _value(node.value, {})
            for node in nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                positional = [_value(argument, variables) for argument in node.args]
                named = {each.arg: _value(each.value, variables) for each in node.keywords}
                yield _Call(node.func.id, positional, named)


def _value(node: ast.expr, variables: dict[str, str]) -> str:
    if isinstance(node, ast.Name):
        return variables.get(node.id, "")
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        parts = [_value(side, variables) for side in (node.left, node.right)]
        return "".join(parts) if all(parts) else ""
    return str(node.value) if isinstance(node, ast.Constant) else ""
