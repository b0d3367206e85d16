"""Run a compiler, and then what toolchains/compile_action.bzl asks for.

This starts once for each source, so it imports next to nothing until it must.
"""

import os
import sys

from gpuwheel.objects.includes import Includes


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    options = dict(word.removeprefix("--").partition("=")[::2] for word in arguments[:split])
    depfile = options["object"] + ".d"
    # -MMD would leave out the system headers, and so Python's.
    command = [*(word for word in arguments[split + 1 :] if word != "-MMD"), "-MD", "-MF", depfile]
    # Python sets this for itself.
    environment = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    try:
        if "python" in options:
            from gpuwheel.objects import attempt

            _list_unused(options, [])
            if "attempt" not in options:
                return attempt.attempt(options, command, environment, lambda: _after(options))
            if attempt.reuse(options):
                return 0
        if "copy" in options:
            from gpuwheel.objects import attempt

            code = attempt.compile_copy(options, command, environment)
        else:
            code = _run(command, environment)
        if code:
            return code if code > 0 else 128 - code
        if problem := _after(options):
            source = options["source"].removeprefix(options.get("copy", ""))
            print(f"error: {source} {problem}", file=sys.stderr)
            return 1
        return 0
    finally:
        if os.path.exists(depfile):
            os.unlink(depfile)


def _run(command: list[str], environment: dict[str, str]) -> int:
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment), 0)
    return os.waitstatus_to_exitcode(status)


def _after(options: dict[str, str]) -> str | None:
    """What follows a compile. Returns the problem with its object, if there is one."""
    includes = Includes(options["object"] + ".d", options["headers"])
    if "unused" in options:
        _list_unused(options, includes.unused_headers())
    return _check(options, includes)


def _list_unused(options: dict[str, str], headers: list[bytes]) -> None:
    if "unused" in options:
        with open(options["unused"], "wb") as listing:
            listing.writelines(header + b"\n" for header in headers)


def _check(options: dict[str, str], includes: Includes) -> str | None:
    # A dependency file that is complete enough to skip headers by has no temporary files in it.
    if "unused" in options and (outside := includes.absolute_paths()):
        return (
            f"includes {os.fsdecode(outside[0])}, a file of this machine.\n"
            "  Put the header into the project, and name it in `hdrs` or `deps`."
        )
    has_python = "shared-python" in options and includes.any_below(options["shared-python"])
    if not has_python and "torch-free" not in options:
        return None
    from gpuwheel.objects import sharing

    unit = sharing.Unit(options["source"], options["object"], options["binutils"])
    problem = sharing.check_machine_code(unit)
    if "torch-free" in options and not problem:
        problem = sharing.check_free_of_torch(unit)
    if has_python and not problem:
        problem = sharing.make_free_of_python(unit, list(map(os.fsdecode, includes.used_headers())))
    return problem
