"""The providers that pass between toolchains and rules."""

visibility("//...")

HostInfo = provider(
    doc = "The host compiler, and the settings that every compiler of a cell must share.",
    fields = {
        "debug": "bool: keep symbols, and do not optimise",
        "defines": "list of str",
        "flags": "list of str: for code generation, in gcc's spelling",
        "keeps_symbols": "bool: host code gets debug information, which rules/symbols.bzl takes out again",
        "platform": "str: the processor that it compiles for",
        "sdk": "File: gcc's folder",
        "standard": "str: the -std flag for C++",
        "sysroot": "str",
        "triple": "str",
    },
)

AcceleratorInfo = provider(
    doc = "All that the rules know of a vendor.",
    fields = {
        "cc_info": "CcInfo: the runtime's headers and libraries, for host code too",
        "compile": "function(AcceleratorInfo, request) -> list of objects; see compile_action.bzl",
        "editor": "struct of clang's `language` and `flags` for clangd, and the `files` that they name",
        "flags": "function(paths of `inputs`, archs, debug) -> `compiler_flags`, for the rules and the sandbox",
        "host": "HostInfo",
        "inputs": "dict from a name to a File that its compiler reads: `sdk`, `stamp.h` and any others",
        "languages": "list of str: the first `<language>_srcs` that is given is compiled",
        "prepare": "optional function(AcceleratorInfo, request, language, srcs) -> request, before any compile",
        "sandbox": "struct: the SDK as a project's own build expects it; see rules/sandbox.bzl",
        "sdks": "list of File: the folders of its compiler, for the SBOM",
        "tools": "optional struct: whatever else `compile` needs",
    },
)

NeedsInfo = provider(
    doc = "Marks the libraries that tie their users to an axis of the matrix.",
    fields = {
        "axis": 'str: "python" or "torch"',
        "torch": "list: torch's toolchain, or nothing",
    },
)

LibraryInfo = provider(
    doc = "A vendor's library beyond its runtime, such as cuBLAS. Its CcInfo stands beside this.",
    fields = {
        "folders": 'tuple of structs of `file`, the `path` in it, and `kind`: "include" or "lib"',
        "name": "str: that of its label",
        "needs_rpath": "bool: whether it finds its own libraries only through the RPATH of its user",
        "oldest_torch": "str: the first minor release that it can be used beside",
        "requires": "tuple of str: what a wheel requires to get it",
        "runpaths": "tuple of str: where that lands below site-packages",
        "sonames": "tuple of str: globs for the libraries that users then have",
    },
)

BuiltTorchInfo = provider(
    doc = "The `torch` of a wheel, in that wheel's cell.",
    fields = {
        "cxx11_abi": "bool",
        "label": "Label: its source_wheel",
        "request": "the arguments of gpuwheel.actions.wheel.built_torch.BuiltTorch.read",
        "wheel": "FinishedInfo",
    },
)

def built_torch_in(flag):
    """Returns the BuiltTorchInfo of //toolchains:built_torch, or None if the cell's torch is not built."""
    return flag[BuiltTorchInfo] if BuiltTorchInfo in flag else None
