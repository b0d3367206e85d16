"""Let Bazel 7 work below folders with accents in their names.

It passes paths to Java byte for byte, which works only under a Latin-1 locale. Few machines have
one, so this compiles a minimal one with glibc's `localedef`.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from gpuwheel.errors import UsageError

# The one that Bazel asks for.
_LOCALE = "en_US.ISO-8859-1"
_SOURCE = """\
LC_CTYPE
END LC_CTYPE
LC_COLLATE
order_start forward
UNDEFINED
order_end
END LC_COLLATE
"""


def latin1_locale_path(folder: Path, accented: Path) -> Path:
    """Return a value for LOCPATH, inside `folder`."""
    # The compiled form belongs to one glibc.
    locales = folder / str(os.confstr("CS_GNU_LIBC_VERSION")).replace(" ", "-")
    locales.mkdir(parents=True, exist_ok=True)
    with FileLock(locales / "lock"):
        if not (locales / _LOCALE).is_dir() and not _compile(locales / _LOCALE):
            raise UsageError(
                f"Bazel needs a Latin-1 locale to work in {accented}, and `localedef` could not "
                "make one. Install glibc's localedef, or use a folder with an ASCII path."
            )
    return locales


def _compile(destination: Path) -> bool:
    if not shutil.which("localedef"):
        return False
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        characters = "".join(f"<U{byte:04X}> \\x{byte:02x}\n" for byte in range(256))
        charmap = f"<code_set_name> ISO-8859-1\nCHARMAP\n{characters}END CHARMAP\n"
        Path(scratch, "charmap").write_text(charmap, encoding="ascii")
        Path(scratch, "source").write_text(_SOURCE, encoding="ascii")
        # It fills the missing categories with defaults, and exits 1 to warn of that.
        command = ["localedef", "--force", "--charmap=./charmap", "--inputfile=./source", "./out"]
        if subprocess.run(command, cwd=scratch, capture_output=True, check=False).returncode > 1:
            return False
        Path(scratch, "out").rename(destination)
    return True
