"""Find out whether a package could be imported if its version had a label, such as +cu124.

Some read their version from the installed metadata, and parse it as if it could have none.
"""

import re
from pathlib import Path

from packaging.utils import parse_wheel_filename

from gpuwheel.actions.pep517.emulation import with_emulator
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.common.safe_archives import open_zip

_FOLDER = "own-version"
# The module is alone, so it may well stop at an import. That says nothing of the version.
_RUN_MODULE = """
import runpy, sys
sys.path.insert(0, ".")
try:
    runpy.run_path("module.py", run_name=sys.argv[1])
except ImportError:
    pass
"""


def module_that_refuses_a_label(sandbox: Sandbox, wheel: Path) -> str | None:
    """Return a module of the wheel that runs with the plain version, and fails with a label."""
    name, version = parse_wheel_filename(wheel.name)[:2]
    own = "[-_.]".join(name.split("-"))
    reads = re.compile(rf"""version\(\s*(["']{own}["']|__name__|__package__)""", re.IGNORECASE)
    with open_zip(wheel) as archive:
        paths = filter(re.compile(r"(\w+/)?\w+\.py").fullmatch, archive.namelist())
        texts = {path: archive.read(path).decode(errors="surrogateescape") for path in paths}

    def runs(path: str, version: str) -> bool:
        folder = sandbox.folder / _FOLDER
        write(folder / "module.py", texts[path])
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        write(folder / f"{name.replace('-', '_')}.dist-info/METADATA", metadata)
        module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        python = with_emulator(sandbox, [f"{sandbox.root}/venv/bin/python", "-ISB"])
        return not sandbox.run([*python, "-c", _RUN_MODULE, module], {}, _FOLDER)[0]

    for path in (path for path, text in texts.items() if reads.search(text)):
        if not runs(path, f"{version.public}+cu124") and runs(path, str(version)):
            return path
    return None
