"""The compilers of the build sandbox, such as `cc` and `nvcc`: the real ones, with our flags."""

import json
import os
import re
import sys
import zlib
from typing import Any

from gpuwheel.actions.replay import flags as known

# These make one file for one architecture, or no code at all.
_ONE_ARCH = {"-E", "-M", "-MM", "-ptx", "--ptx", "-cubin", "--cubin", "--genco", "-S"}
_NO_LINK = _ONE_ARCH | {"-c", "-dc", "-dlink", "-r", "-fsycl-link", "-fsyntax-only"}


def main(settings_file: str, *arguments: str) -> None:
    with open(settings_file, encoding="utf-8") as stream:
        settings = json.load(stream)
    given, warnings = known.without_native(list(arguments))
    if settings.get("known_archs"):
        given, lacking = known.without_unknown_archs(given, settings["known_archs"])
        warnings += [f"left out {arch}, which the config lacks." for arch in lacking]
    if known.has_lineinfo(given):
        warnings.append(known.LINEINFO_WARNING)
    if warnings:
        with open(settings["warnings"], "a", encoding="utf-8") as stream:
            stream.writelines(f"{warning}\n" for warning in warnings)
    # Flags for the linker would turn a question such as `cc -v` into a link.
    has_input = any(word == "-" or not word.startswith("-") for word in given)
    command = settings["command"] + (_with_our_flags(given, settings) if has_input else given)
    variables = {name: os.path.expandvars(value) for name, value in settings["env"].items()}
    environment = {**settings["default_env"], **os.environ, **variables}
    if has_input and known.NESTED not in os.environ and os.path.exists(settings["socket"]):
        question = [settings["name"], os.getcwd(), list(arguments), environment]
        sys.exit(_ask(settings["socket"], question, command, {**environment, known.NESTED: "1"}))
    os.execve(command[0], command, environment)


def _ask(address: str, question: Any, command: list[str], environment: dict[str, str]) -> int:
    """Let server.py answer, and run the compiler if it says so. Return the exit code."""
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        # The address itself may be too long for a socket.
        connection.connect(f"/proc/self/fd/{os.open(address, os.O_PATH)}")
        answers = connection.makefile("rb")
        connection.sendall(json.dumps(question).encode() + b"\n")
        answer = json.loads(answers.readline())
        if answer is None:
            _, status = os.waitpid(os.posix_spawn(command[0], command, environment), 0)
            code = os.waitstatus_to_exitcode(status)
            connection.sendall(b"%d\n" % (code if code >= 0 else 128 - code))
            answer = json.loads(answers.readline())
    sys.stderr.write(answer["messages"])
    return int(answer["code"])


def _takes_our_archs(given: set[str]) -> bool:
    # With no GPU to ask for `native`, clang stops, and nvcc makes a cubin for its oldest one.
    is_native = bool(given & {"native", "-arch=native", "--gpu-architecture=native"})
    is_cubin = bool(given & {"-cubin", "--cubin"})
    return "--offload-arch=native" in given or (is_native and is_cubin) or not given & _ONE_ARCH


def _with_our_flags(given: list[str], settings: dict[str, Any]) -> list[str]:
    ours = list(settings["flags"])
    # Some device compilers compile plain C and C++ too, unless the command matches this.
    is_plain = not re.search(settings.get("device_commands", ""), " ".join(given))
    if settings["arch_flags"] and not is_plain and _takes_our_archs(set(given)):
        own, rest = known.split_archs(given)
        if settings["archs_are_requested"] or not own:
            given = settings["arch_flags"] + rest
    sources = [word for word in given if word.endswith(known.SOURCES) and not word.startswith("-")]
    if sources:
        ours += settings["source_flags"]
        if header := os.environ.get(known.NESTED_INCLUDE):
            ours += ["-include", header]
    if len(sources) == 1 and "-o" in given and {"-c", "-dc"} & set(given) and not is_plain:
        unique = os.path.abspath(sources[0]) + os.path.abspath(given[given.index("-o") + 1])
        identifier = f"{zlib.crc32(os.fsencode(unique)):x}"
        ours += [flag.replace("{id}", identifier) for flag in settings["object_flags"]]
    if not _NO_LINK & set(given):
        ours += settings["link_flags"]
    for old, new in settings.get("replacements", {}).items():
        given = [word.replace(old, new) for word in given]
    if settings["debug_flags"]:
        given = [word for word in given if word not in ("-O1", "-O2", "-O3", "-Ofast", "-Os", "-s")]
    last = list(settings["debug_flags"])
    if settings["keeps_symbols"]:
        given = known.without_stripping(given)
        last += (["-g"] if is_plain else settings["symbol_flags"]) if sources else []
        last += [] if _NO_LINK & set(given) else ["-Xlinker", "--build-id"]
    return ours + given + last
