import pytest

from gpuwheel.actions.wheel.archive import write_wheel
from gpuwheel.publish.install_test.imports import loading_statements


@pytest.mark.parametrize(
    ("files", "imported"),
    [
        ("op/__init__.py op/inner.py other.py", ["op"]),
        ("one/__init__.py two.py tests/__init__.py", ["one", "two"]),
        ("space/op/__init__.py space/op/inner.py", ["space.op"]),
        ("data/table.csv", []),
    ],
)
def test_a_pure_wheel_is_imported_by_its_topmost_modules(tmp_path, files, imported):
    wheel = tmp_path / "op-1-py3-none-any.whl"
    write_wheel(wheel, [(name, b"") for name in files.split()], compress=False)
    statements = loading_statements(wheel, with_libraries=True)
    assert "".join(statements) == "; ".join(f"__import__({name!r})" for name in imported)
