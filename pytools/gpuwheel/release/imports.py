"""The Python statements that show that an installed wheel loads."""

import re
from pathlib import Path

from gpuwheel.safe_archives import open_zip
from gpuwheel.wheel.binaries import binary_members, open_elf
from gpuwheel.wheel.linking import defines

_MODULE = re.compile(r"([\w/]+?)(/__init__)?\.(cpython-[^/]*|abi3)\.so")
_NOT_FOR_USERS = ("benchmarks", "docs", "examples", "setup", "test", "tests")


def loading_statements(wheel: Path, with_libraries: bool) -> list[str]:
    """Each needs a process of its own, since two libraries may define one torch operator."""
    modules, libraries = [], []
    for name, data in binary_members(wheel) if with_libraries else ():
        module = _MODULE.fullmatch(name)
        if module and defines(open_elf(name, data), "PyInit_" + module[1].rpartition("/")[2]):
            modules.append(module[1].replace("/", "."))
        elif name.endswith(".so") and not name.partition("/")[0].endswith((".libs", ".data")):
            libraries.append(name)
    imports = "; ".join(f"__import__({name!r})" for name in modules or _packages(wheel))
    site = "sysconfig.get_path('platlib')"
    loads = [f"import ctypes, sysconfig; ctypes.CDLL({site} + {'/' + n!r})" for n in libraries]
    return [imports, *loads] if imports else loads


def _packages(wheel: Path) -> list[str]:
    """The one that is named after the project, or else all at the top."""
    with open_zip(wheel) as archive:
        found = (re.fullmatch(r"([^\W_]\w*)(/__init__)?\.py", n) for n in archive.namelist())
        names = sorted({match[1] for match in found if match} - set(_NOT_FOR_USERS))
    project = wheel.name.partition("-")[0].lower()
    return [name for name in names if name.lower() == project] or names
