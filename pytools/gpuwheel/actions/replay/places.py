"""Tell which files of the build sandbox are locked, and name paths alike in every cell."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache

from gpuwheel.actions.replay.unit import ROOT

TORCH = ("torch", "torch-headers")

Rename = Callable[[str], str]


def wrapper(root: str, compiler: str) -> str:
    """Return the path of a compiler's wrapper."""
    folder = "bin" if compiler in ("cc", "c++") else "toolkit/bin"
    return f"{root}/{folder}/{compiler}"


class Places:
    def __init__(
        self, root: str, python: str, compiler_inputs: Sequence[str], host_folders: Sequence[str]
    ) -> None:
        """Find the locked inputs.

        A recorded compile's action has `compiler_inputs` and torch, and a copy of any other file.
        """
        self.root, self.python, self._compilers = root, python, compiler_inputs
        # Without namespaces, /tmp is the host's.
        self.temporary = [f"{root}/tmp", *(["/tmp"] if root == ROOT else [])]
        self._tops = tuple(f"{top}/" for top in (root, *self.temporary))
        self._series = ".".join(python.removesuffix("t").split(".")[:2])
        self._in_every_python = cache(self._without_python)
        self.site_packages = next(
            os.path.join(folder.path, "site-packages")
            for folder in os.scandir(f"{root}/venv/lib")
            if folder.name.startswith(f"python{self._series}")
        )
        # A build that resolves links comes to torch by another of these.
        self._torch = (f"{self.site_packages}/torch/", *(f"{root}/inputs/{n}/" for n in TORCH))
        inputs = [(os.path.realpath(e.path), e.name) for e in os.scandir(f"{root}/inputs")]
        inputs += [(folder, "sdk") for folder in host_folders]
        # One folder may be two inputs, and a copy is right for both.
        self._inputs = sorted(inputs, key=lambda each: each[1] in (*compiler_inputs, *TORCH))

    def locked_input(self, path: str) -> str:
        """Return the locked input that a compile action finds this file in too, or nothing."""
        path, real = os.path.normpath(path), os.path.realpath(path) + "/"
        name = next((name for top, name in self._inputs if real.startswith(top + "/")), "")
        if name in TORCH and f"{path}/".startswith(self._torch):
            return name
        ours = path.startswith((f"{self.root}/inputs/", f"{self.root}/toolkit/"))
        return name if ours and name in self._compilers else ""

    def is_ours(self, path: str) -> bool:
        """Return whether a compile action has this program or folder, though not all its files."""
        folders = ("bin", "system", "toolkit", *(f"inputs/{name}" for name in self._compilers))
        return f"{path}/".startswith(tuple(f"{self.root}/{folder}/" for folder in folders))

    def is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(self._tops)

    def same_name(self, path: str) -> str:
        """Rename only the root, which a weak sandbox has elsewhere."""
        return ROOT + path.removeprefix(self.root) if path.startswith(self.root) else path

    def renamer(self) -> Rename:
        """Return a function that also takes the Python and temporary names out of paths."""
        temporary = re.compile(f"^(?:{'|'.join(map(re.escape, self.temporary))})/([^/]+)")
        numbers: dict[str, int] = {}

        def numbered(match: re.Match[str]) -> str:
            return f"{self.root}/tmp/{numbers.setdefault(match[1], len(numbers))}"

        return lambda path: self._in_every_python(temporary.sub(numbered, path))

    def keeps_its_name(self, path: str) -> bool:
        """Return whether every renamer changes no more of a path than its root."""
        is_temporary = f"{path}/".startswith(self._tops[1:])
        return not is_temporary and self._in_every_python(path) == self.same_name(path)

    def _without_python(self, path: str) -> str:
        dotted, plain = re.escape(self._series), self._series.replace(".", "")
        path = self.same_name(path)
        path = re.sub(rf"(python|x86_64-|aarch64-){dotted}[tm]?(?!\d)", r"\g<1>3.x", path)
        return re.sub(rf"(cpython-|\bcp){plain}[tm]?(?!\d)", r"\g<1>3x", path)
