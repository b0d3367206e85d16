"""The build sandbox's `ldd`. CMake runs one after each link under LINK_WHAT_YOU_USE."""

import os
import subprocess
import sys

_BIND = {"LD_WARN": "1", "LD_BIND_NOW": "1"}
#: What each option tells the loader.
_OPTIONS = {
    ("-d", "--data-relocs"): {"LD_WARN": "1"},
    ("-r", "--function-relocs"): _BIND,
    ("-u", "--unused"): _BIND | {"LD_DEBUG": "unused"},
    ("-v", "--verbose"): {"LD_VERBOSE": "1"},
}


def main(loader: str, *arguments: str) -> None:
    if "--version" in arguments:
        print(f"ldd (GNU libc) {str(os.confstr('CS_GNU_LIBC_VERSION')).split()[-1]}")
        return
    trace = {"LD_TRACE_LOADED_OBJECTS": "1"}
    for names, variables in _OPTIONS.items():
        trace |= variables if set(names) & set(arguments) else {}
    if "GPUWHEEL_EMULATOR" in os.environ:  # The emulator's own loader must not see them.
        trace = {"QEMU_SET_ENV": ",".join(map("=".join, trace.items()))}
    files = [word for word in arguments if not word.startswith("-")]
    codes = []
    for file in files:
        print(f"{file}:\n" * (len(files) > 1), end="", flush=True)
        codes.append(subprocess.call([loader, os.path.abspath(file)], env=os.environ | trace))
    sys.exit(any(codes))
