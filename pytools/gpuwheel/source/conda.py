"""Install a project's conda packages in the build sandbox."""

from gpuwheel.source import interpreter
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import open_folder, overlay, write

_TEXTS_WITH_A_PREFIX = ("bin/*", "lib/pkgconfig/*", "share/pkgconfig/*", "lib/cmake/*/*.cmake")


def add_conda(jail: Jail) -> None:
    """Its scripts and .pc files name the folder that they were built in, until conda mends them."""
    packages, prefix = jail.folder / "inputs/conda", jail.folder / "conda"
    if not packages.exists():
        return
    overlay(packages, prefix)
    open_folder(prefix / "lib")
    # A link would take this C++ runtime for the compiler's, and the wheel would lose its tag.
    (prefix / "lib/libstdc++.so").unlink(missing_ok=True)
    for path in (path for glob in _TEXTS_WITH_A_PREFIX for path in packages.glob(glob)):
        if path.is_file() and path.stat().st_size < 1 << 20:
            text = path.read_text(encoding="utf-8", errors="surrogateescape")
            mended = interpreter.CONDA_PREFIX.sub(f"{jail.root}/conda", text)
            if mended != text and "\0" not in text:
                write(prefix / path.relative_to(packages), mended)
