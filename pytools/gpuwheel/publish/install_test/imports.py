"""The Python statements that show that an installed wheel loads."""

import re
from pathlib import Path

from gpuwheel.actions.wheel.binaries import ABI_SUFFIX, binary_members, open_elf
from gpuwheel.actions.wheel.linking import read_symbols
from gpuwheel.common.platforms import HOST
from gpuwheel.common.safe_archives import open_zip

_MODULE = re.compile(r"([\w/]+?)(/__init__)?" + ABI_SUFFIX)
_NOT_FOR_USERS = ("benchmarks", "docs", "examples", "setup", "test", "tests")


def loading_statements(wheel: Path, with_libraries: bool, platform: str = HOST) -> list[str]:
    """Return statements that load the wheel's modules, and optionally its libraries.

    Each needs a process of its own, since two libraries may define one torch operator.
    """
    modules, libraries = [], []
    for name, data in binary_members(wheel, platform) if with_libraries else ():
        module = _MODULE.fullmatch(name)
        defined = read_symbols(open_elf(name, data)).defined if module else frozenset()
        if module and "PyInit_" + module[1].rpartition("/")[2] in defined:
            modules.append(module[1].replace("/", "."))
        elif name.endswith(".so") and not name.partition("/")[0].endswith((".libs", ".data")):
            libraries.append(name)
    imports = "; ".join(f"__import__({name!r})" for name in modules or _packages(wheel))
    site = "sysconfig.get_path('platlib')"
    loads = [f"import ctypes, sysconfig; ctypes.CDLL({site} + {'/' + n!r})" for n in libraries]
    return [imports, *loads] if imports else loads


def _packages(wheel: Path) -> list[str]:
    """Return the package named after the project, or else all the topmost packages."""
    # The topmost may lie in a namespace package.
    with open_zip(wheel) as archive:
        paths = archive.namelist()
    found = (re.fullmatch(r"([^\W_]\w*(?:/\w+)*?)(/__init__)?\.py", path) for path in paths)
    parts = [m[1].split("/") for m in found if m and m[1].split("/")[0] not in _NOT_FOR_USERS]
    depth = min(map(len, parts), default=0)
    names = sorted({".".join(each) for each in parts if len(each) == depth})
    project = wheel.name.partition("-")[0].lower()
    return [name for name in names if name.lower() == project] or names
