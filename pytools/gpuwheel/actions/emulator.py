"""Run aarch64 programs on this host, with no root and no binfmt_misc.

toolchains/emulator has the parts, of which exec.c explains the idea.
"""

import os
from pathlib import Path

from gpuwheel.common.platforms import AARCH64

# What the loader may take $PLATFORM for on x86-64.
_HOST_NAMES = ("x86_64", "haswell", "xeon_phi")


def lay_out(folder: Path, emulator: Path, system: Path) -> None:
    """Fill a folder with links into the SDKs `emulator` and `aarch64-system`."""
    links = {
        "qemu": emulator / "bin/qemu",
        "system/lib": system / "lib",
        "system/lib64": system / "lib",
        f"{AARCH64}/exec.so": system / "exec.so",
        **{f"{name}/exec.so": emulator / "exec.so" for name in _HOST_NAMES},
    }
    for name, target in links.items():
        link = folder / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(target, link.parent))


def variables(folder: str) -> dict[str, str]:
    """Return the variables under which a process and its children can start such programs."""
    return {"GPUWHEEL_EMULATOR": folder, "LD_PRELOAD": f"{folder}/$PLATFORM/exec.so"}
