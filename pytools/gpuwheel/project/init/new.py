"""A small project that builds as it is, from the files in `template/`."""

import keyword
import re
import sys
from pathlib import Path

_TEMPLATE = Path(__file__).with_name("template")


def package_name(folder: Path) -> str:
    name = re.sub(r"^[^a-z]+|_+$", "", re.sub(r"[^a-z0-9]+", "_", folder.name.lower()))
    is_taken = keyword.iskeyword(name) or name in sys.stdlib_module_names
    return f"my_{name}" if is_taken else name or "my_kernels"


def new_files(package: str) -> dict[str, str]:
    """Return the template's files for a package, by their paths."""
    # The suffix `.in` keeps Bazel and Python from taking them for gpuwheel's own files.
    return {
        str(path.relative_to(_TEMPLATE).with_suffix("")).replace("PACKAGE", package): (
            path.read_text(encoding="utf-8").replace("PACKAGE", package)
        )
        for path in sorted(_TEMPLATE.rglob("*.in"))
    }
