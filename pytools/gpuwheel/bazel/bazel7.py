"""All that Bazel 7 needs and Bazel 8 does not."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from gpuwheel.common.errors import UsageError
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import cache_dir, module_root

RC_LINES = [
    # An SDK is one directory input, not thousands of files. This makes Bazel hash its contents.
    "startup --host_jvm_args=-DBAZEL_TRACK_SOURCE_DIRECTORIES=1",
    # Bazel 7 misreads accents in dependency files. This lets a cc_library with such paths go
    # without one, by `features = ["no_dotd_file"]`.
    "build --@gpuwheel//toolchains/cc:offer_no_dotd_file",
]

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


def locale_environment(workspace: Path) -> dict[str, str]:
    """Return the variables that let Bazel 7 work below folders with accents in their names.

    It passes paths to Java byte for byte, which works only under a Latin-1 locale. Few hosts have
    one, so this compiles a minimal one with glibc's `localedef`.
    """
    accented = [path for path in (workspace, cache_dir(), module_root()) if not str(path).isascii()]
    if not accented:
        return {}

    # The compiled form belongs to one glibc.
    locales = cache_dir() / "locales" / str(os.confstr("CS_GNU_LIBC_VERSION")).replace(" ", "-")
    with locked(locales / "lock"):
        if not (locales / _LOCALE).is_dir() and not _compile(locales / _LOCALE):
            raise UsageError(
                f"Bazel 7 needs a Latin-1 locale to work in {accented[0]}, and `localedef` could "
                "not make one. Install glibc's localedef, or use a folder with an ASCII path."
            )
    return {"LOCPATH": str(locales)}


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
