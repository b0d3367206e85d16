import ast
import sys
from collections import Counter

from gpuwheel.common.files import read_toml
from support.sdks import ROOT, run

PACKAGE = ROOT / "pytools/gpuwheel"
COMMANDS_LAYERS = ["backend", "cli", "project", "publish", "bazel", "fetch", "catalog"]
ACTIONS_LAYERS = [
    "actions/pep517",
    "actions/wheel",
    "actions/network",
    "actions/replay",
    "actions/compile",
]
LAYERS = [*COMMANDS_LAYERS, *ACTIONS_LAYERS, "common"]


def nodes_of(folder):
    paths = list(folder.rglob("*.py"))
    assert paths, folder
    return [(path, node) for path in paths for node in ast.walk(ast.parse(path.read_text()))]


def test_imports_run_down_the_layers_and_never_up():
    for depth, layer in enumerate(LAYERS):
        above = tuple(f"gpuwheel.{name.replace('/', '.')}." for name in LAYERS[:depth])
        for path, node in nodes_of(PACKAGE / layer):
            if isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                assert not [name for name in names if name.startswith(above)], path


def test_no_two_classes_have_one_name():
    names = Counter(node.name for _, node in nodes_of(PACKAGE) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_command_starts_without_the_heavy_libraries():
    loaded = run(sys.executable, "-c", "import sys, gpuwheel.cli.main; print(*sys.modules)").split()
    assert not {"auditwheel", "twine", "rattler", "unearth", "rich", "pyzstd"} & set(loaded)


def test_a_compile_action_starts_without_the_slow_standard_modules():
    code = "import sys; sys.path.insert(0, sys.argv[1]); import gpuwheel.actions.compile.main"
    code += ", gpuwheel.common.errors; print(*sys.modules)"
    loaded = run(sys.executable, "-S", "-c", code, PACKAGE.parent).split()
    assert not {"pathlib", "re", "shutil", "subprocess"} & set(loaded)


def test_the_command_needs_none_of_the_libraries_that_only_actions_have():
    paths = [path for layer in COMMANDS_LAYERS for path in (PACKAGE / layer).rglob("*.py")]
    modules = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    assert "abi3audit" not in run(sys.executable, "-c", code).split()


def test_the_package_and_the_bazel_module_have_one_version():
    version = read_toml(ROOT / "pyproject.toml")["project"]["version"]
    assert f'name = "gpuwheel",\n    version = "{version}"' in (ROOT / "MODULE.bazel").read_text()
