"""Compile a source of a gpu_library once, and check whether that object serves every Python.

An attempt uses the shared Python's headers, and never fails for their sake: reuse.py compiles the
source again for each Python that the object does not serve.
docs/explanation/sharing.md states the check.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from gpuwheel.actions.compile.host_fault import is_host_fault
from gpuwheel.actions.compile.includes import Includes, listed_headers
from gpuwheel.actions.compile.python_api import macros_of, named_api
from gpuwheel.actions.compile.step import Step, exit_code
from gpuwheel.actions.compile.verdict import EVERY_PYTHON, NO_PYTHON, SHARED_PYTHON, write_verdict

_MISSING_HEADER = b"gpuwheel_stops_at_python_h"
_MACRO_VALUE = re.compile(r"(?:^|-D)\w+(?:\([^)]*\))?=(.*)")


def compile_attempt(step: Step) -> int | None:
    """Run the compiler. Return the action's exit code, or None if there is an object to check."""
    source = step.options["source"]
    step.list_unused([])
    use = _first_use([source])
    done = _run_up_to_python(step) if use else _run(step, [])
    if done.returncode and _MISSING_HEADER in done.stderr:
        step.count_compiles(0)
        write_verdict(step.object, NO_PYTHON, f"{source} {use}")
        return 0
    step.count_compiles(1)
    if done.returncode and not _is_host_fault(done):
        # A header may use API that the shared Python lacks. Each Python's own compile will tell.
        headers = map(os.fsdecode, listed_headers(step.options["headers"]))
        if not use and _first_use(headers):
            write_verdict(step.object, NO_PYTHON, f"{source} does not compile for every Python.")
            return 0
    sys.stderr.buffer.write(done.stderr)
    return exit_code(done.returncode) if done.returncode else None


def judge(step: Step, includes: Includes) -> None:
    """Write the verdict on a compiled object, and prune it if it is shared."""
    if problem := _why_not_shared(step, includes):
        write_verdict(step.object, SHARED_PYTHON, f"{step.options['source']} {problem}")
    else:
        write_verdict(step.object, EVERY_PYTHON)


def _why_not_shared(step: Step, includes: Includes) -> str | None:
    source, python = step.options["source"], step.options["shared-python"]
    if not includes.is_known():
        # Plain assembly is not preprocessed, so it has no dependency file and reads no header.
        return None if source.endswith(".s") else "has no dependency file to show what it read."
    if not includes.below(python):
        return None
    macros = macros_of(map(os.fsdecode, includes.below(python + "/python")))
    if use := _first_use([source, *map(os.fsdecode, includes.project_files())], macros):
        return use
    for definition in filter(None, map(_MACRO_VALUE.search, step.command)):
        if name := named_api(os.fsencode(definition[1]), macros):
            return f"names {name}, in a macro on its command line."

    from gpuwheel.actions.compile import sharing  # slow to import

    return sharing.remove_python(sharing.ObjectFile(source, step.object, step.options["binutils"]))


def _first_use(paths: Iterable[str], macros: Collection[bytes] = ()) -> str | None:
    for path in dict.fromkeys(paths):
        try:
            name = named_api(Path(path).read_bytes(), macros)
        except OSError:
            return f"includes {path}, which cannot be checked."
        if name:
            return f"names {name}, in {path}."
    return None


def _run_up_to_python(step: Step) -> subprocess.CompletedProcess[bytes]:
    """Compile a source that names the API, unless it includes Python.h: then stop right there."""
    folder = Path(step.object + ".stop")
    folder.mkdir(exist_ok=True)
    try:
        # Unlike #error, a missing header ends the compile at once.
        (folder / "Python.h").write_bytes(b"#include <%s>\n" % _MISSING_HEADER)
        return _run(step, [f"-I{folder}"])
    finally:
        shutil.rmtree(folder)


def _run(step: Step, flags: list[str]) -> subprocess.CompletedProcess[bytes]:
    command = step.command + flags
    if step.is_lean:
        from gpuwheel.actions.compile.lean_step import compile_lean

        return compile_lean(step, command)
    return subprocess.run(command, env=step.environment, stderr=subprocess.PIPE, check=False)


def _is_host_fault(done: subprocess.CompletedProcess[bytes]) -> bool:
    """Recognise a failure, such as too little memory, that must not be cached as the source's."""
    text = done.stderr.decode(errors="replace")
    has_crashed = "internal compiler error" in text or "error" not in text
    return has_crashed or is_host_fault(done.returncode, text)
