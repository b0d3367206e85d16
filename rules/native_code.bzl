"""Collects what a wheel must know of its native code, through any rules in between."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:providers.bzl", "LibraryInfo", "NeedsInfo")

visibility("private")

OwnCodeInfo = provider(
    doc = "What one gpu_library or py_extension adds.",
    fields = {
        "archs": "list of str: the architectures of its device code, if it has any",
        "attempts": "dict from a gpu_library's archive to the steps that make it; see gpu_library.bzl",
        "editor": "depset of File; see editor.bzl",
        "extensions": "list of structs of `path` in the wheel, `file`, and `abi3`: a Python's name, or empty",
        "inputs": "depset of File: the SDKs, sources and headers of its compiles",
    },
)

NativeCodeInfo = provider(
    doc = "The sum over a target and all that it depends on.",
    fields = {
        "archs": "depset of str",
        "attempts": "the union of those dicts",
        "axes": 'depset of "python" and "torch"',
        "editor": "depset of File",
        "extensions": "depset of those structs",
        "inputs": "depset of those files, and those of any other C++ rule",
        "libraries": "depset of LibraryInfo",
        "sharing_checks": "depset of File: a wheel must build them, since it has a binary that needs shared objects",
        "torch_toolchains": "depset of torch's toolchain, or nothing",
    },
)

_EDGES = ["data", "deps", "implementation_deps", "srcs"]

# Where cc_library and cc_import have their sources. Their users' compiles list the headers.
_CC_FILES = ["srcs", "static_library", "pic_static_library", "shared_library"]

# These link a gpu_library's archive as it is, whatever the wheel's Python.
_LINKING_RULES = ["cc_binary", "cc_shared_library", "cc_static_library"]

def native_code(targets, own = None, needs = None, library = None, cc_files = [], sharing_checks = []):
    """Returns the NativeCodeInfo of targets that `native_code_aspect` has visited."""
    infos = [target[NativeCodeInfo] for target in targets if NativeCodeInfo in target]
    return NativeCodeInfo(
        archs = depset(own.archs if own else [], transitive = [info.archs for info in infos]),
        attempts = dict([item for info in infos + ([own] if own else []) for item in info.attempts.items()]),
        axes = depset([needs.axis] if needs else [], transitive = [info.axes for info in infos]),
        editor = depset(transitive = [info.editor for info in infos + ([own] if own else [])]),
        extensions = depset(own.extensions if own else [], transitive = [info.extensions for info in infos]),
        inputs = depset(cc_files, transitive = [info.inputs for info in infos + ([own] if own else [])]),
        libraries = depset([library] if library else [], transitive = [info.libraries for info in infos]),
        sharing_checks = depset(sharing_checks, transitive = [info.sharing_checks for info in infos]),
        torch_toolchains = depset(needs.torch if needs else [], transitive = [info.torch_toolchains for info in infos]),
    )

def _native_code_aspect_impl(target, ctx):
    edges = [getattr(ctx.rule.attr, edge, None) for edge in _EDGES]
    is_other_cc_rule = CcInfo in target and OwnCodeInfo not in target
    linked = native_code(ctx.rule.attr.deps).attempts if ctx.rule.kind in _LINKING_RULES else {}
    return [native_code(
        [dep for edge in edges if type(edge) == "list" for dep in edge],
        cc_files = [file for name in _CC_FILES if is_other_cc_rule for file in getattr(ctx.rule.files, name, [])],
        library = target[LibraryInfo] if LibraryInfo in target else None,
        own = target[OwnCodeInfo] if OwnCodeInfo in target else None,
        needs = target[NeedsInfo] if NeedsInfo in target else None,
        sharing_checks = [attempts.sharing_check for attempts in linked.values()],
    )]

native_code_aspect = aspect(implementation = _native_code_aspect_impl, attr_aspects = _EDGES)
