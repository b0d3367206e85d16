"""Give the build sandbox an `ldd`. CMake runs one after each link under LINK_WHAT_YOU_USE."""

import shlex

from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.common.platforms import HOST

_SCRIPT = """#!/bin/sh
trace=LD_TRACE_LOADED_OBJECTS=1 status=0
while :; do
  case $1 in
    --version) echo 'ldd (GNU libc) 2.28'; exit ;;
    -d | --data-relocs) trace="$trace,LD_WARN=1" ;;
    -r | --function-relocs) trace="$trace,LD_WARN=1,LD_BIND_NOW=1" ;;
    -u | --unused) trace="$trace,LD_WARN=1,LD_BIND_NOW=1,LD_DEBUG=unused" ;;
    -v | --verbose) trace="$trace,LD_VERBOSE=1" ;;
    *) break ;;
  esac
  shift
done
IFS=,
for file; do
  [ $# = 1 ] || echo "$file:"
  env {variables} {loader} "$(realpath -s -- "$file")" || status=1
done
exit $status
"""


def add_ldd(sandbox: Sandbox, platform: str) -> None:
    loader, variables = "rootfs/glibc/ld-linux-x86-64.so.2", "$trace"
    if platform != HOST:  # The emulator's own loader must not see them.
        loader, variables = f"emulated-system/lib/ld-linux-{platform}.so.1", 'QEMU_SET_ENV="$trace"'
    loader = shlex.quote(f"{sandbox.root}/inputs/{loader}")
    write(sandbox.folder / "system/bin/ldd", _SCRIPT.format(loader=loader, variables=variables))
