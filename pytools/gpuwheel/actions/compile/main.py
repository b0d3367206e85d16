"""Run a compiler or a device link, and then what toolchains/compile_action.bzl asks for.

This starts once for each source, so it imports next to nothing until it must.
"""

import os
import sys

from gpuwheel.actions.compile import reuse
from gpuwheel.actions.compile.includes import Includes
from gpuwheel.actions.compile.step import Step
from gpuwheel.actions.compile.verdict import (
    EVERY_PYTHON,
    NO_PYTHON,
    reasons_against_sharing,
    write_verdict,
)


def main(*arguments: str) -> int:
    step = Step(list(arguments))
    step.note_fallback(b"")
    try:
        if "require-shared" in step.options:
            return _require_shared(step)
        if "attempt" in step.options:
            return _for_one_python(step)
        if "shared-python" in step.options:
            return _attempt_compile(step) if step.is_compile else _attempt_link(step)
        return _run(step)
    finally:
        if os.path.exists(step.depfile):
            os.unlink(step.depfile)


def _run(step: Step) -> int:
    code = step.run()
    if code or not step.is_compile:
        return code
    return _check(step, Includes(step.depfile, step.options["headers"]))


def _attempt_compile(step: Step) -> int:
    from gpuwheel.actions.compile import attempt

    if (code := attempt.compile_attempt(step)) is not None:
        return code
    includes = Includes(step.depfile, step.options["headers"])
    if code := _check(step, includes):
        return code
    attempt.judge(step, includes)
    return 0


def _attempt_link(step: Step) -> int:
    """Link device code once if all its objects are shared, and else leave it to each Python."""
    if reasons := reasons_against_sharing(step.verdicts):
        write_verdict(step.object, NO_PYTHON, reasons[0])
        return 0
    write_verdict(step.object, EVERY_PYTHON)
    return step.run()


def _for_one_python(step: Step) -> int:
    if reuse.reuse(step):
        return 0
    reuse.adapt_command(step)
    code = _run(step)
    if code and step.is_compile and "abi3" in step.options:
        print(reuse.abi3_hint(step), file=sys.stderr)
    return code


def _require_shared(step: Step) -> int:
    """Refuse a library that does not serve every Python, for a binary that is linked only once."""
    if reasons := reasons_against_sharing(step.verdicts):
        print(
            f"error: {reasons[0]}\n"
            f"  So {step.options['require-shared']} is compiled for each Python, but the wheel has "
            "a cc_binary or cc_shared_library that links it.\n"
            "  Link it with a py_extension, which can have `abi_suffix = False`.",
            file=sys.stderr,
        )
        return 1
    with open(step.object, "wb"):
        return 0


def _check(step: Step, includes: Includes) -> int:
    """List the headers that a compile did not read, and refuse an object that is of no use."""
    if "unused" in step.options:
        step.list_unused(includes.unused_headers())
    if problem := _problem(step, includes):
        print(f"error: {step.options['source']} {problem}", file=sys.stderr)
        return 1
    return 0


def _problem(step: Step, includes: Includes) -> str | None:
    # A dependency file that is complete enough to skip headers by has no temporary files in it.
    if "exact-depfile" in step.options and (outside := includes.absolute_paths()):
        return (
            f"includes {os.fsdecode(outside[0])}, a file of this host.\n"
            "  Put the header into the project, and name it in `hdrs` or `deps`."
        )
    if "torch-free" in step.options:
        from gpuwheel.actions.compile import sharing

        compiled = sharing.ObjectFile(step.options["source"], step.object, step.options["binutils"])
        return sharing.check_free_of_torch(compiled)
    return None
