"""Put lean headers in place of torch's in the sandbox of a recorded compile."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gpuwheel.actions.compile.lean.choice import Reading, lean_headers
from gpuwheel.actions.compile.lean.mirror import replace_files
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.replay.unit import PYTHON_FILES, ROOT, Unit

_FOREIGN = ("gcc", "sdk", "library-headers", "shared-python")


@contextmanager
def lean_torch(
    sandbox: Sandbox, unit: Unit, own: Iterable[str], listed: list[str], index: str
) -> Iterator[bool]:
    """Yield whether any header is replaced.

    `own` has the unit's files, and `listed` those that the compiler would read.
    """
    inputs, folder = sandbox.folder / "inputs", os.path.relpath(unit.folder, ROOT)

    def on_host(path: str) -> str:
        below = os.path.join(ROOT, folder, path.replace(sandbox.root, ROOT))
        if sandbox.bwrap and below.startswith("/tmp/"):
            below = ROOT + below
        return str(sandbox.folder) + below.removeprefix(ROOT) if below.startswith(ROOT) else below

    # A compiler may list the headers of only one of its passes, but the unit has all the project's.
    copied = [on_host(path) for path in own if not path.startswith(PYTHON_FILES)]
    files = [
        file for file in dict.fromkeys([*map(on_host, listed), *copied]) if os.path.isfile(file)
    ]
    roots = (*(f"{(inputs / name).resolve()}/" for name in _FOREIGN), on_host(PYTHON_FILES[0]))
    foreign = (
        file for file in files if file.startswith(roots) or os.path.realpath(file).startswith(roots)
    )
    folders = [f"{inputs}/torch/include", f"{inputs}/torch/pybind11"]
    reading = Reading(files, foreign, [*unit.arguments, *unit.variables.values()])
    headers = lean_headers(index, folders, reading) if listed else {}
    if not headers:
        yield False
        return
    # At the input's own path, since a compiler may resolve the links that lead there.
    (inputs / "torch").rename(inputs / "full-torch")
    (inputs / "torch").symlink_to("full-torch")
    replace_files(str(inputs), headers)
    yield True
    shutil.rmtree(inputs / "torch")
    (inputs / "full-torch").rename(inputs / "torch")
