"""Install a project's conda packages in the build sandbox."""

import re
from pathlib import Path

from gpuwheel.actions.pep517 import interpreter
from gpuwheel.actions.pep517.overlay import open_folder, overlay, write
from gpuwheel.actions.pep517.sandbox import Sandbox

_TEXTS_WITH_A_PREFIX = ("bin/*", "lib/pkgconfig/*", "share/pkgconfig/*", "lib/cmake/*/*.cmake")
#: Where the compilers were when a package was built. Scripts that wrap one may still name it.
_BUILD_PROGRAMS = re.compile(r"(?<![\w.+])/[\w./+-]*/_build_env/bin/")


def add_conda(sandbox: Sandbox) -> None:
    """Lay the packages out, and fix the folder names that their scripts and .pc files hold."""
    packages, prefix = sandbox.folder / "inputs/conda", sandbox.folder / "conda"
    if not packages.exists():
        return
    overlay(packages, prefix)
    # CUDA's packages keep their headers apart, as NVIDIA's own installer does.
    for headers in packages.glob("targets/*-linux/include"):
        overlay(headers, prefix / "include")
    open_folder(prefix / "lib")
    # A link would take this C++ runtime for the compiler's, and the wheel would lose its tag.
    (prefix / "lib/libstdc++.so").unlink(missing_ok=True)
    for path in (path for glob in _TEXTS_WITH_A_PREFIX for path in packages.glob(glob)):
        if not path.is_file() or path.stat().st_size >= 1 << 20:
            continue
        text = path.read_text(encoding="utf-8", errors="surrogateescape")
        if "\0" in text:
            continue
        fixed = interpreter.CONDA_PREFIX.sub(f"{sandbox.root}/conda", text)
        fixed = _BUILD_PROGRAMS.sub(f"{sandbox.root}/bin/", fixed)
        if fixed != text:
            write(prefix / path.relative_to(packages), fixed)


def use_the_hosts_etc(library: Path) -> None:
    """Point a bundled library at /etc, where it names that of the folder that it was built for.

    An OpenCL loader, for one, would otherwise find no driver on any host.
    """
    contents = library.read_bytes()
    paths = re.compile(rb"(?:%b)(?P<kept>/etc/[^\0]*)" % interpreter.CONDA_PREFIX.pattern.encode())
    if b"placehold" in contents:
        library.write_bytes(paths.sub(lambda m: m["kept"].ljust(len(m[0]), b"\0"), contents))
