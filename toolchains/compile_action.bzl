"""The action behind every compile, for the host and for each vendor.

A compiler gets a request with these fields:
  actions, label: of the rule that compiles.
  context: the CompilationContext, with the rule's own headers and those of its deps.
  runner: from `compile_runner`.
  torch: torch's folder, if its headers are in reach.
  translated: dict from a source to the file that is compiled in its place.
A vendor's also has:
  language, srcs: such as "cuda", and the files of `cuda_srcs`.
  copts, archs: lists of str.
"""

load(":memory.bzl", "resource_set")

visibility("//...")

# Compilers write $PWD into debug information. This name is the same in every sandbox.
ENVIRONMENT = {"PWD": "/proc/self/cwd"}

def project_path(file):
    """Returns a file's path within its own repository."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def declare_object(request, src, suffix = ".o"):
    path = src.short_path.replace("../", "external/")
    return request.actions.declare_file("_objs/{}/{}{}".format(request.label.name, path, suffix))

def compile_runner(ctx, tool, host, headers, memory, uses_torch, python, shared, torch_free, attempts):
    """Gathers what the compiles of one rule share.

    Args:
      ctx: the rule's context.
      tool: the packaging toolchain, whose Python runs pytools/compile.py.
      host: HostInfo.
      headers: depset of the headers in reach.
      memory: dict from source to megabytes.
      uses_torch: whether torch's headers are in reach.
      python: the toolchain of Python's headers.
      shared: whether no object may depend on them.
      torch_free: whether no object may refer to torch.
      attempts: None, or a dict from source to its object and the proof's verdict on it. With
        `shared` the compiles fill it in, and otherwise they take those objects that serve.

    Returns:
      The `runner` of a request.
    """
    listing = ctx.actions.declare_file("_objs/{}.headers".format(ctx.label.name))
    lines = ctx.actions.args().set_param_file_format("multiline")
    ctx.actions.write(listing, lines.add_all(headers, expand_directories = False))
    options = ["--headers=" + listing.path, "--binutils={}/bin/{}-".format(host.sdk.path, host.triple)]
    options += ["--shared-python=" + python.sdk.path] if shared else []
    options += ["--torch-free"] if torch_free else []

    # Only generated rules make attempts, and their package is a copy of the user's project.
    copy = "" if attempts == None else ctx.label.package + "/"
    options += ["--copy=" + copy] if copy else []
    return struct(
        attempts = attempts,
        command = tool.python + [tool.compile_main.path] + options,
        copy = copy,
        inputs = [listing, host.sdk] + tool.compile_files,
        memory = memory,
        python = python.name,
        shared = shared,
        uses_torch = uses_torch,
    )

def _sharing(request, src, output):
    """The further options, inputs and outputs of pytools/gpuwheel/objects/attempt.py."""
    runner = request.runner
    if runner.attempts == None or not (runner.shared or src in runner.attempts):
        return [], [], []
    options = ["--python=" + runner.python]
    note = request.actions.declare_file(output.basename + (".verdict" if runner.shared else ".compiled"), sibling = output)
    if runner.shared:
        runner.attempts[src] = [output, note]
        return options, [], [note]
    return options + ["--attempt=" + runner.attempts[src][0].path], runner.attempts[src], [note]

def run_compiler(
        request,
        src,
        output,
        command,
        inputs,
        memory,
        mnemonic,
        env = {},
        note = "",
        skip_unused_headers = False):
    """Registers one compile.

    Args:
      request: see above.
      src: the source, as the user knows it.
      output: the object.
      command: the compiler and its arguments, as strings and Args. It must take gcc's -MD and -MF.
      inputs: the compiler's own files.
      memory: the megabytes that it takes for a `plain` source, and for one that includes `torch`.
      mnemonic: it ends in "Compile", which is what `pytools` counts.
      env: the compiler's variables.
      note: follows the source's name in the progress message.
      skip_unused_headers: whether -MD lists every header that is read. Most device compilers list
        those of only one of their passes.
    """
    runner = request.runner
    unused = request.actions.declare_file(output.basename + ".unused", sibling = output) if skip_unused_headers else None
    options = ["--source=" + src.path, "--object=" + output.path] + (["--unused=" + unused.path] if unused else [])
    sharing_options, attempt, notes = _sharing(request, src, output)
    request.actions.run(
        arguments = runner.command[1:] + options + sharing_options + ["--"] + command,
        env = ENVIRONMENT | env,
        executable = runner.command[0],
        inputs = depset([src, request.translated.get(src, src)] + inputs + attempt + runner.inputs, transitive = [request.context.headers]),
        mnemonic = mnemonic + ("OrReuse" if attempt else ""),
        outputs = [output] + notes + ([unused] if unused else []),
        progress_message = ("Reusing or compiling " if attempt else "Compiling ") + project_path(src).removeprefix(runner.copy) + note,
        resource_set = resource_set(runner.memory.get(src, memory.torch if runner.uses_torch else memory.plain)),
        toolchain = None,
        unused_inputs_list = unused,
    )
