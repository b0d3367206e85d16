"""Check a wheel of either platform by what `pytools test` makes of it."""

import re
import shlex

EMULATED = ("passed", "under the emulator")
MACHINES = {"aarch64": "AArch64", "x86_64": "Advanced Micro Devices X86-64"}


def asserting(modules, condition):
    """Returns the option for a test command that imports the modules and checks the condition."""
    return "--test-command=python -c " + shlex.quote(f"import {modules}; assert {condition}")


def machine_of(wheel, pattern=r"\.so$"):
    name = re.search(r"Machine: +(.*)", wheel.readelf("--file-header", pattern))[1]
    return next(platform for platform, own in MACHINES.items() if own == name)
