"""Compiles host sources with the cc_toolchain's own command line.

`cc_common.compile` would do so too, but its actions can neither declare their memory nor be checked.
"""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//toolchains:compile_action.bzl", "declare_object", "run_compiler")

visibility("//rules")

HOST_ACTIONS = {
    "S": ACTION_NAMES.preprocess_assemble,
    "c": ACTION_NAMES.c_compile,
    "s": ACTION_NAMES.assemble,
} | {extension: ACTION_NAMES.cpp_compile for extension in ["cc", "cpp", "cxx", "c++", "C"]}

_MEMORY = struct(plain = 512, torch = 2048)

def _build_copts(cpp, action):
    """Returns the flags from Bazel's --copt, --conlyopt and --cxxopt."""
    return cpp.copts + {ACTION_NAMES.c_compile: cpp.conlyopts, ACTION_NAMES.cpp_compile: cpp.cxxopts}.get(action, [])

def compile_host_source(ctx, cc, request, src):
    """Registers one compile.

    Args:
      ctx: of a rule that has COMPILE_ATTRS.
      cc: the toolchain's arguments for cc_common.
      request: see compile_action.bzl.
      src: the source.

    Returns:
      The object.
    """
    context = request.context
    action = {"action_name": HOST_ACTIONS[src.extension], "feature_configuration": cc["feature_configuration"]}
    output = declare_object(request, src, ".pic.o")
    variables = cc_common.create_compile_variables(
        include_directories = context.includes,
        output_file = output.path,
        preprocessor_defines = depset(transitive = [context.defines, context.local_defines]),
        quote_include_directories = context.quote_includes,
        source_file = request.translated.get(src, src).path,
        system_include_directories = context.system_includes,
        use_pic = True,
        user_compile_flags = _build_copts(ctx.fragments.cpp, action["action_name"]) + ctx.attr.copts,
        **cc
    )
    arguments = cc_common.get_memory_inefficient_command_line(variables = variables, **action)
    run_compiler(
        request,
        src,
        output,
        command = [cc_common.get_tool_for_action(**action)] + arguments,
        env = cc_common.get_environment_variables(variables = variables, **action),
        inputs = cc["cc_toolchain"].all_files.to_list(),
        memory = _MEMORY,
        mnemonic = "CppCompile",
        exact_depfile = True,
    )
    return output
