"""Find the extension modules that the Pythons of a wheel's tags could not import."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag

from gpuwheel.actions.wheel.binaries import Binary

_FOR_EVERY_PYTHON = (".so", ".abi3.so")
# Enough to stand for the releases that are still to come.
_MINOR_LIMIT = 100
_PATCH_LIMIT = 50


def module_faults(
    binaries: Sequence[Binary], tags: Iterable[Tag], requires_python: SpecifierSet
) -> Iterator[str]:
    """Yield a fault for each module that a Python of the tags could not import.

    A wheel may hold a module once for each Python. Libraries that are loaded by path pass.
    """
    modules: dict[str, list[Binary]] = {}
    for binary in binaries:
        if binary.is_module:
            modules.setdefault(binary.name.removesuffix(binary.suffix), []).append(binary)
        elif binary.has_abi_suffix and binary.entry_points and binary.name.isascii():
            yield (
                f"{binary.name} cannot be imported: it defines {min(binary.entry_points)}, and "
                f"not {binary.own_entry_point}"
            )
    promised = sorted({(tag.interpreter, tag.abi) for tag in tags})
    for files in modules.values():
        lacking = (
            f"the tag {interpreter}-{abi} promises Python 3.{minor}, which cannot import "
            + " or ".join(file.name for file in files)
            for interpreter, abi in promised
            for minor in _minors(interpreter, abi)
            if not any(_can_import(minor, abi, file) for file in files)
            and any(f"3.{minor}.{patch}" in requires_python for patch in range(_PATCH_LIMIT))
        )
        if fault := next(lacking, None):
            yield fault


def _minors(interpreter: str, abi: str) -> range:
    """Return the minor versions of CPython 3 that would install a wheel with the tag."""
    match = re.fullmatch(r"(cp|py)3(\d*)", interpreter)
    if not match:
        return range(0)
    # No Python before 3.7 can be built for, so a plain `py3` is not held to those.
    oldest = int(match[2] or 7)
    is_for_one = match[1] == "cp" and abi != "abi3"
    return range(oldest, oldest + 1 if is_for_one else _MINOR_LIMIT)


def _can_import(minor: int, abi: str, file: Binary) -> bool:
    # The flags are the `m` of cp37m and the `t` of cp314t.
    build = re.escape(abi.removeprefix("cp")) if abi.startswith("cp") else f"3{minor}m?"
    own = rf"\.cpython-{build}-{file.platform}-linux-gnu\.so"
    return file.suffix in _FOR_EVERY_PYTHON or bool(re.fullmatch(own, file.suffix))
