"""ROCm's small programs, for a project's own build. AMD's need a newer glibc, or a GPU.

programs.py hipcc ROCM CLANG ARGUMENT...
programs.py hipconfig ROCM OPTION...
programs.py rocm_agent_enumerator ARCHS OPTION...
"""

import os
import re
import sys
from pathlib import Path

_HIP_SOURCES = (".C", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".hip")
#: Options whose value may be the next argument.
_WITH_A_VALUE = re.compile(
    r"-([DILUlo]|M[FQT]|X\w+|i(dirafter|macros|nclude|quote|system)|mllvm|target|-sysroot|-?rpath)"
)
_NO_LINK = {"-E", "-M", "-MM", "-S", "-c", "-fsyntax-only", "--cuda-device-only"}


def hip_version(rocm: str) -> str:
    text = Path(rocm, "include/hip/hip_version.h").read_text(encoding="utf-8")
    return ".".join(re.findall(r"define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text)) + "-0"


def clang_arguments(given: list[str]) -> list[str]:
    """Return what hipcc makes of its arguments: C++ is HIP, and is optimised unless it says."""
    names_language = any(word.startswith("-x") for word in given)
    arguments, has_files, language = [], False, ""
    for before, word in zip(["", *given], given, strict=False):
        is_file = not word.startswith("-") and not _WITH_A_VALUE.fullmatch(before)
        has_files |= is_file
        if is_file and not names_language and word.endswith((".c", *_HIP_SOURCES)):
            language = "c" if word.endswith(".c") else "hip"
            arguments += ["-x", language, word]
        elif is_file and language:
            language = ""
            arguments += ["-x", "none", word]
        elif word == "--genco":
            arguments.append("--cuda-device-only")
        else:
            arguments.append(re.sub("^--amdgpu-target=", "--offload-arch=", word))
    links = has_files and _NO_LINK.isdisjoint(arguments)
    return ["-O3", "-Qunused-arguments", *(["--hip-link"] if links else []), *arguments]


def hipconfig(rocm: str, *options: str) -> None:
    answers = {
        ("-c", "--compiler"): "clang",
        ("-C", "--cpp_config"): f"-D__HIP_PLATFORM_AMD__= -I{rocm}/include",
        ("-l", "--hipclangpath"): f"{rocm}/llvm/bin",
        ("-p", "--path", "-R", "--rocmpath"): rocm,
        ("-P", "--platform"): "amd",
        ("-r", "--runtime"): "rocclr",
        ("-v", "--version"): hip_version(rocm),
    }
    asked = [text for option in options for names, text in answers.items() if option in names]
    whole = "".join(f"{names[1][2:]}: {text}\n" for names, text in answers.items())
    sys.stdout.write("".join(asked) or f"HIP version: {hip_version(rocm)}\n{whole}")


def hipcc(rocm: str, clang: str, *arguments: str) -> None:
    if "--version" in arguments:
        print(f"HIP version: {hip_version(rocm)}", flush=True)
    os.execv(clang, [clang, *clang_arguments(list(arguments))])


def rocm_agent_enumerator(archs: str, *_options: str) -> None:
    print(*archs.split(","), sep="\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
