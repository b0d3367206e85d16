"""Make a library to link against: the functions that some headers name, under a SONAME.

Usage: stand_in.py GCC HEADER PREFIX SONAME FOLDER [GCC_FLAG ...]
"""

import re
import subprocess
import sys
from pathlib import Path


def main(gcc: str, header: str, prefix: str, soname: str, folder: str, *more: str) -> None:
    name = soname.partition(".")[0]
    if not Path(header).exists():
        sys.exit(
            f"error: this config's SDK has no include/{header.rpartition('/include/')[2]}.\n"
            f"  Add {name[3:]}'s development package to its `packages`, `archive` or `folder`."
        )
    text = "".join(path.read_text(encoding="latin-1") for path in Path(header).parent.rglob("*.h"))
    # A name that is no function does no harm, since no object refers to it.
    functions = sorted(set(re.findall(rf"\b({prefix}\w+)\s*\(", text)))
    trap = "udf 0" if Path(gcc).name.startswith("aarch64") else "ud2"
    assembly = "".join(f".globl {f}\n.type {f},@function\n{f}: {trap}\n" for f in functions)
    Path(folder).mkdir(parents=True, exist_ok=True)
    flags = ["-shared", "-nostdlib", "-s", f"-Wl,-z,noexecstack,-soname,{soname}"]
    command = [gcc, *flags, *more, "-xassembler", "-", "-o", f"{folder}/{name}.so"]
    subprocess.run(command, input=assembly, text=True, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
