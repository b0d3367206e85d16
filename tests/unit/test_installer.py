"""A build's environment holds what it requires, whatever else the lock holds."""

import pytest

from gpuwheel.actions.pep517.installer import LockedPackages
from support.project import Project

#: Each wheel's files, and its requirements.
WHEELS = {
    "tool": (["tool/__init__.py"], ["ns.a", "torch", "six; extra == 'old'", "x; extra == 'new'"]),
    "ns.a": (["ns/a/__init__.py"], ["tool", "ns.b; python_version < '3.11'"]),
    "ns.b": (["ns/b.py", "b.pth"], []),
    "six": (["six.py"], []),
}


@pytest.fixture
def unpacked(tmp_path):
    for name, (files, requires) in WHEELS.items():
        info = f"{name}-1.dist-info"
        lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {text}" for text in requires)]
        texts = dict.fromkeys(files, "") | {f"{info}/METADATA": "\n".join(lines)}
        record = "".join(f"{file},,\n" for file in [*texts, f"{info}/RECORD"])
        Project(tmp_path / "unpacked").write(texts | {f"{info}/RECORD": record})
    return tmp_path / "unpacked"


@pytest.mark.parametrize(
    ("python", "text", "names", "is_incomplete"),
    [
        ("3.11", "Tool>=1", {"tool", "ns-a"}, False),
        ("3.10", "tool", {"tool", "ns-a", "ns-b"}, False),
        ("3.11", "tool[old]", {"tool", "ns-a", "six"}, False),
        ("3.11", "tool[new]", {"tool", "ns-a"}, True),
        ("3.11", "absent", set(), False),
    ],
)
def test_markers_and_extras_decide_what_is_required(unpacked, python, text, names, is_incomplete):
    incomplete = [text] if is_incomplete else []
    assert LockedPackages(unpacked, python).select([text]) == (names, incomplete)


def test_only_the_required_part_of_a_namespace_is_shown(unpacked, tmp_path):
    view = tmp_path / "view"
    LockedPackages(unpacked, "3.11").show({"tool", "ns-a"}, view)
    names = {path.name for path in view.iterdir()}
    assert names == {"tool", "tool-1.dist-info", "ns", "ns.a-1.dist-info"}
    assert [path.name for path in (view / "ns").iterdir()] == ["a"]
    assert (view / "ns/a/__init__.py").is_file()
