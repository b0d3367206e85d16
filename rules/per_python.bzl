"""Gives one Python the objects of a gpu_library.

Whether an object serves every Python is known only once it is compiled. So each step that a library
has attempted gets a second action for each Python, which copies the attempt's object if that serves,
and otherwise runs the step again with that Python's headers.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//toolchains:compile_action.bzl", "register_step")

visibility("private")

def archive_for_python(ctx, name, cc, attempts, python, limited_api = "", **linking):
    """Registers the actions that make a library's archive for one Python's toolchain, from its `attempts`.

    `cc` and `linking` are arguments for cc_common, and `limited_api` defines Py_LIMITED_API for an
    extension that has `abi3`. Returns the CcLinkingContext, and the LibraryToLink if there are
    objects.
    """
    objects = _objects_for_python(ctx, attempts, python, limited_api)
    linking_context, linked = cc_common.create_linking_context_from_compilation_outputs(
        name = name,
        actions = ctx.actions,
        # Kernels and torch operators register themselves, so nothing else refers to them.
        alwayslink = True,
        compilation_outputs = cc_common.create_compilation_outputs(pic_objects = depset(objects)),
        disallow_dynamic_library = True,
        **(cc | linking)
    )
    return linking_context, linked.library_to_link

def _objects_for_python(ctx, attempts, python, limited_api):
    # The extensions of one package register the same actions here, and Bazel runs them once. So the
    # folder's name stands for all in which those actions could differ.
    variant = [attempts.folder, limited_api, ctx.attr.tags, ctx.attr.exec_properties]
    folder = "_objs/%s.%x/" % (attempts.label.name, hash(str(variant)) & 0xffffffff)
    objects = {}
    for step in attempts.steps:
        path = step.output.path.removeprefix(attempts.folder + "/")
        objects[step.output] = ctx.actions.declare_file(folder + path)
        options = [
            "--attempt=" + step.output.path,
            "--attempt-folder=" + attempts.folder,
            "--folder=" + objects[step.output].path.removesuffix("/" + path),
            "--python=" + python.sdk.path,
        ]
        register_step(
            ctx.actions,
            step,
            inputs = [python.sdk, step.output, attempts.verdicts[step.output]] + [objects[file] for file in step.objects],
            may_skip = True,
            message = "{} (or reusing it) for Python {}".format(step.message, python.name),
            options = options + (["--abi3=" + limited_api] if limited_api else []),
            output = objects[step.output],
            shareable = True,
        )

    # The objects of a generated folder are compiled with no Python's headers.
    return [objects.get(file, file) for file in attempts.objects]

def link_for_python(ctx, cc, input, libraries, python, limited_api):
    """Replaces each gpu_library's archive in a link by the one for a Python.

    Args:
      ctx: of the extension.
      cc: arguments for cc_common.
      input: a LinkerInput.
      libraries: dict from a library's archive to its attempts.
      python: the Python's toolchain.
      limited_api: as for `archive_for_python`.

    Returns:
      The new LinkerInput.
    """
    archives = [library.pic_static_library or library.static_library for library in input.libraries]
    if not [archive for archive in archives if archive in libraries]:
        return input
    linked = []
    for library, archive in zip(input.libraries, archives):
        if archive in libraries:
            name = "_objs/%s.archives/%x/%s" % (ctx.label.name, hash(archive.path) & 0xffffffff, libraries[archive].label.name)
            _, library = archive_for_python(ctx, name, cc, libraries[archive], python, limited_api)
        linked.append(library)
    return cc_common.create_linker_input(
        additional_inputs = depset(input.additional_inputs),
        libraries = depset(linked),
        owner = input.owner,
        user_link_flags = input.user_link_flags,
    )
