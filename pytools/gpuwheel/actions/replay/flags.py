"""Read the flags that a project gives its compilers."""

import re

SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".hip", ".sycl")
#: Set for a compiler that must just run, such as the gcc that nvcc starts.
NESTED = "GPUWHEEL_NESTED_COMPILER"
#: A header for such a compiler, if the one that starts it would not pass our flags on.
NESTED_INCLUDE = "GPUWHEEL_NESTED_INCLUDE"

_ARCH_OPTIONS = {
    "-gencode": "gencode",
    "--generate-code": "gencode",
    "-arch": "arch",
    "--gpu-architecture": "arch",
    "-code": "code",
    "--gpu-code": "code",
    "--offload-arch": "list",
    "--amdgpu-target": "list",
    "-fsycl-targets": "list",
}
_CUDA_ARCH = re.compile(r"(?:sm|compute|lto)_\w+")
# icpx's next argument may then name the devices of `-fsycl-targets=spir64_gen`.
_SYCL_BACKEND = re.compile(r"-Xs|-Xsycl-target-backend(=\w+)?")
_SYCL_DEVICES = re.compile(r"-device +\S+")
_FOR_THIS_HOST = re.compile(r"-m(arch|tune|cpu)=native|-xHost")

_STRIPS = ("-s", "-S", "--strip-all", "--strip-debug")
LINEINFO_WARNING = "-lineinfo makes nvcc's output differ from one build to the next."
NATIVE_WARNING = "left out {}, since a wheel must not depend on the host that builds it."


def split_archs(flags: list[str]) -> tuple[list[str], list[str]]:
    """Split flags into the architectures that they name, and the rest.

    `native` and `all` name no architecture.
    """
    values: dict[str, list[str]] = {kind: [] for kind in _ARCH_OPTIONS.values()}
    rest = []
    words = iter(flags)
    for word in words:
        option, value = [*re.split("[= ]", word, maxsplit=1), ""][:2]
        if option in _ARCH_OPTIONS:
            values[_ARCH_OPTIONS[option]].append(value or next(words, ""))
        elif _SYCL_BACKEND.fullmatch(word):
            others = _SYCL_DEVICES.sub("", next(words, ""))
            rest += [word, others] if others.strip() else []
        else:
            rest.append(word)
    codes = [value.partition("code=")[2] for value in values["gencode"]] + values["code"]
    if not values["code"]:
        # Alone, -arch=sm_80 means PTX too.
        codes += [f"{value},{value.replace('sm_', 'compute_')}" for value in values["arch"]]
    archs = [arch.replace("lto_", "sm_") for arch in _CUDA_ARCH.findall(" ".join(codes))]
    archs += [arch for value in values["list"] for arch in value.split(",") if arch != "native"]
    return list(dict.fromkeys(archs)), rest


def without_unknown_archs(flags: list[str], known: list[str]) -> tuple[list[str], list[str]]:
    """Return the flags less those for architectures that the SDK lacks, and those architectures.

    If it lacks them all, the build may be asking whether it has one, so nothing is left out.
    """
    kept: list[str] = []
    lacking: list[str] = []
    words = iter(flags)
    for word in words:
        option = [word, next(words, "")] if word in _ARCH_OPTIONS else [word]
        archs = split_archs(option)[0]
        if archs and not any(arch.partition(":")[0] in known for arch in archs):
            lacking += archs
        else:
            kept += option
    return (kept, lacking) if split_archs(kept)[0] else (flags, [])


def without_native(flags: list[str]) -> tuple[list[str], list[str]]:
    """Return the flags less -march=native and its relatives, and a warning for each of those."""
    kept: list[str] = []
    warnings = []
    for flag in flags:
        native = _FOR_THIS_HOST.search(flag)
        if native:
            warnings.append(NATIVE_WARNING.format(native[0]))
            # It may stand in a list for the host compiler, which cannot be left empty.
            flag = _FOR_THIS_HOST.sub("-mtune=generic", flag)
        kept.append(flag)
    return kept, warnings


def without_stripping(flags: list[str]) -> list[str]:
    """Return the flags less those that make a link leave out the symbols."""
    kept: list[str] = []
    for flag in flags:
        if flag.startswith("-Wl,"):
            options = [option for option in flag.split(",")[1:] if option not in _STRIPS]
            if options:
                kept.append(",".join(["-Wl", *options]))
            elif kept[-1:] == ["-Xcompiler"]:
                kept.pop()
        elif (kept[-1:] == ["-Xlinker"] and flag in _STRIPS) or (
            kept[-1:] == ["-Xcompiler"] and flag == "-s"
        ):
            kept.pop()
        elif flag != "-s":
            kept.append(flag)
    return kept


def has_lineinfo(flags: list[str]) -> bool:
    return bool({"-lineinfo", "--generate-line-info"} & set(flags))
