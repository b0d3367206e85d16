"""Check on an object that it can be shared between Pythons, or between torch releases.

Each check returns the problem, as words that follow the source's name.
docs/explanation/sharing.md has the reasoning and the limits.
"""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.compile.graph import Graph, Symbol

_CPYTHON = re.compile(r"_?Py[A-Za-z]*_|_?Py[A-Z]")
_PYBIND11 = re.compile(r"(?<!\d)8pybind11|^pybind11_")
# PyObject and PyTypeObject, in a mangled name.
_CPYTHON_TYPE = re.compile(r"(?<!\d)(7_object|11_typeobject)")
_TORCH = re.compile(r"_Z(T[VIS])?NK?(2at|3c10|5torch|6caffe2)|aoti_torch_")
# Compilers leave a few unused functions of these namespaces behind. Nobody asked for them.
_LIBRARY_CODE = re.compile(
    r"_Z(T[VIS]|GV)?Z?N?[KRO]*(S[tabsiod]|9__gnu_cxx|8pybind11|2at|3c10|5torch)|pybind11_|DW\.ref\."
)
# Sections that take effect with no reference to them: constructors, and those that the linker
# gathers between __start_ and __stop_ symbols.
_SELF_STARTING = re.compile(r"(\.(preinit_array|init_array|fini_array|ctors|dtors)\b.*|\w+)")
_SHF_GNU_RETAIN = 1 << 21
# ld wants one root, even in an object that exports nothing.
_ANCHOR = (
    '.file "anchor"\n.data\n.weak gpuwheel_anchor\n.hidden gpuwheel_anchor\ngpuwheel_anchor:\n'
)


@dataclass(frozen=True)
class ObjectFile:
    source: str
    object: str
    #: The path of each tool, less its name.
    binutils: str

    def run(self, tool: str, *arguments: str) -> str:
        command = [self.binutils + tool, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def readable(self, symbol: Symbol) -> str:
        return self.run("c++filt", symbol.name).strip()


def check_free_of_torch(compiled: ObjectFile) -> str | None:
    if _is_native_code(compiled):
        names = [symbol.name for symbol in Graph.read(compiled.object).symbols]
    else:
        # Code for link-time optimisation has no ELF symbols, but holds their names as plain text.
        text = Path(compiled.object).read_text(encoding="latin-1")
        names = re.findall(r"(?=((?:_Z|aoti_torch_)\w+))", text, re.ASCII)
    for name in filter(_TORCH.match, names):
        return (
            f"refers to torch's {compiled.run('c++filt', name).strip()}, but its library has "
            "`uses_torch = False`.\n  Remove that, or move the source to another library."
        )
    return None


def remove_python(compiled: ObjectFile) -> str | None:
    """Remove the dead code that Python's headers leave in the object, and allow no live code.

    An object that has a problem is left as it was.
    """
    if not _is_native_code(compiled):
        return "is compiled for link-time optimisation, which hides what it uses."
    graph = Graph.read(compiled.object)
    uses = graph.reaching(_is_python)
    if not uses:
        return None
    roots = _roots(graph)
    for root in roots:
        if root.part in uses:
            used = uses[root.part]
            through = "" if used == root else f", through {compiled.readable(root)}"
            return f"refers to {compiled.readable(used)}{through}."

    # Any other weak symbol may be an explicit instantiation too, so all that can stay, do.
    harmless = [s for s in _exported(graph) if s.part not in uses]
    with tempfile.TemporaryDirectory(dir=os.path.dirname(compiled.object)) as scratch:
        pruned = _collect_garbage(compiled, graph, [*roots, *harmless], scratch)
        # What the linker has kept decides. This finds constructors and exception handlers too.
        for used in Graph.read(pruned).reaching(_is_python).values():
            return f"refers to {compiled.readable(used)}."
        os.replace(pruned, compiled.object)
    return None


def _is_native_code(compiled: ObjectFile) -> bool:
    data = Path(compiled.object).read_bytes()
    return data.startswith(b"\x7fELF") and b".gnu.lto_" not in data and b".llvm.lto" not in data


def _is_python(symbol: Symbol) -> bool:
    if _PYBIND11.search(symbol.name):
        return True
    if symbol.part is None:
        return bool(_CPYTHON.match(symbol.name))
    # Macros can take an object apart and leave no reference, but its type shows in the name.
    return not _LIBRARY_CODE.match(symbol.name) and bool(_CPYTHON_TYPE.search(symbol.name))


def _exported(graph: Graph) -> list[Symbol]:
    return [s for s in graph.symbols if s.part is not None and s.binding != "STB_LOCAL"]


def _roots(graph: Graph) -> list[Symbol]:
    """Return the strong symbols, and the explicit instantiations."""
    # An explicit instantiation is a weak symbol that nothing in the object refers to.
    referenced = graph.referenced()
    return [
        symbol
        for symbol in _exported(graph)
        if symbol.binding == "STB_GLOBAL"
        or (symbol.part not in referenced and not _LIBRARY_CODE.match(symbol.name))
    ]


def _collect_garbage(compiled: ObjectFile, graph: Graph, kept: list[Symbol], scratch: str) -> str:
    """Write the object less its dead code into `scratch`, and return that file's path."""
    # Our script replaces ld's own, which is all that would keep the unwind tables.
    sections = {".eh_frame"} | {
        section.name
        for section, _ in graph.sections
        if _SELF_STARTING.fullmatch(section.name) or section["sh_flags"] & _SHF_GNU_RETAIN
    }
    keep = "".join(f'"{name}" 0 : {{ KEEP(*("{name}")) }}\n' for name in sorted(sections))
    roots = "".join(f'EXTERN("{symbol.name}")\n' for symbol in kept)
    script, anchor, pruned = (f"{scratch}/{name}" for name in ("script", "anchor", "pruned"))
    Path(script).write_text(f"{roots}SECTIONS {{\n{keep}}}\n", encoding="utf-8")
    inputs = ["--undefined", kept[0].name if kept else "gpuwheel_anchor", compiled.object]
    if not kept:
        Path(anchor + ".s").write_text(_ANCHOR, encoding="ascii")
        compiled.run("as", "--noexecstack", anchor + ".s", "-o", anchor)
        inputs.append(anchor)
    compiled.run("ld", "-r", "--gc-sections", "-T", script, *inputs, "-o", pruned)
    return pruned
