import ast
import sys

from gpuwheel.files import read_toml
from support.sdks import ROOT, run

LAYERS = ["backend", "cli", "project", "release", "bazel", "sdk", "source", "wheel"]
LAYERS += ["replay", "objects"]


def test_imports_run_down_the_layers_and_never_up():
    for depth, layer in enumerate(LAYERS):
        for path in (ROOT / "pytools/gpuwheel" / layer).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text()))
            imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
            above = tuple(f"gpuwheel.{name}" for name in LAYERS[:depth])
            assert not [name for name in imported if name.startswith(above)], path


def test_the_command_starts_without_the_heavy_libraries():
    loaded = run(sys.executable, "-c", "import sys, gpuwheel.cli.main; print(*sys.modules)").split()
    assert not {"auditwheel", "twine", "rattler", "unearth", "rich", "filelock", "zstandard"} & set(
        loaded
    )


def test_the_command_needs_none_of_the_libraries_that_only_actions_have():
    package = ROOT / "pytools"
    paths = [
        path
        for layer in LAYERS[: LAYERS.index("source")]
        for path in (package / "gpuwheel" / layer).rglob("*.py")
    ]
    modules = [".".join(path.relative_to(package).with_suffix("").parts) for path in paths]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = run(sys.executable, "-c", code).split()
    assert "abi3audit" not in loaded


def test_the_package_and_the_bazel_module_have_one_version():
    version = read_toml(ROOT / "pyproject.toml")["project"]["version"]
    assert f'name = "gpuwheel",\n    version = "{version}"' in (ROOT / "MODULE.bazel").read_text()
