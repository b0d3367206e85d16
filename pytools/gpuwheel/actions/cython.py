"""Translate one Cython source, as toolchains/cython/cython.bzl asks."""

import importlib
import re
import shutil
import sys
from pathlib import Path

_WANTS_CXX = re.compile(rb"^#\s*distutils\s*:\s*language\s*=\s*c\+\+", re.MULTILINE)


def translate(sdk: str, module: str, c: str, cxx: str, source: str, *declarations: str) -> None:
    """Write the module as C, or as C++ if its directive says so, and leave the other file empty."""
    is_cxx = _WANTS_CXX.search(Path(source).read_bytes().removeprefix(b"\xef\xbb\xbf"))
    Path(c if is_cxx else cxx).write_bytes(b"typedef int gpuwheel_empty;\n")  # ISO C needs that.
    # A declaration may be imported by its plain name, or from any package above it.
    folders = [*dict.fromkeys(folder for path in declarations for folder in Path(path).parents)]
    # Cython finds a module's own declarations by its name, which the source's path need not have.
    if (own := source.removesuffix(".pyx") + ".pxd") in declarations:
        folders.insert(0, Path(c).with_name("declarations"))
        copy = folders[0] / f"{module.replace('.', '/')}.pxd"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(own, copy)
    sys.argv[1:] = [f"--module-name={module}", *(f"-I{folder}" for folder in folders)]
    sys.argv += [*(["--cplus", "-o", cxx] if is_cxx else ["-o", c]), source]
    sys.path.append(sdk)
    importlib.import_module("Cython.Compiler.Main").setuptools_main()
