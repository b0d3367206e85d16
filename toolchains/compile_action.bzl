"""The action behind every compile and device link, for the host and for each vendor.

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

load(":catalog.bzl", "sdk_of")
load(":memory.bzl", "resource_set", "with_lean_headers")

visibility("//...")

# Compilers write $PWD into debug information. This name is the same in every sandbox.
ENVIRONMENT = {"PWD": "/proc/self/cwd"}

_TOOLCHAINS = Label("//toolchains:BUILD")

def is_from_toolchains(file):
    return file.owner.repo_name == _TOOLCHAINS.repo_name and file.owner.package.partition("/")[0] == _TOOLCHAINS.package

def project_path(file):
    """Returns a file's path within its own repository."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def declare_object(request, src, suffix = ".o"):
    path = src.short_path.replace("../", "external/")
    return request.actions.declare_file("_objs/{}/{}{}".format(request.label.name, path, suffix))

def _listed_path(file):
    """Marks the folder of an SDK, or one derived from it, with a slash. All else is the project's."""
    return file.path + "/" if sdk_of(file) or (file.is_directory and is_from_toolchains(file)) else file.path

def _lean(torch, sdks):
    """Returns what actions/compile/lean_step.py needs. The `sdks` know nothing of torch."""
    foreign = sdks + torch.library_headers
    return struct(index = torch.index, options = [
        "--foreign=" + ":".join([sdk.path for sdk in foreign]),
        "--torch-headers=" + ":".join(torch.header_folders),
        "--torch-index=" + torch.index.path,
    ])

def compile_runner(ctx, tool, host, sdks, headers, memory, torch, python, shared, torch_free):
    """Gathers what the compiles of one rule share.

    Args:
      ctx: of that rule.
      tool: the packaging toolchain, which runs the compiler.
      host: HostInfo.
      sdks: the folders of its compilers.
      headers: depset of the headers in reach.
      memory: dict from source to megabytes.
      torch: its toolchain, if its headers are in reach.
      python: the toolchain of the Python that the rule is compiled against.
      shared: whether its steps are attempts to serve every Python, as a library's are. They then
        fill in the runner's `steps` and `verdicts`.
      torch_free: whether no object may refer to torch.

    Returns:
      The `runner` of a request.
    """
    listing = ctx.actions.declare_file("_objs/{}.headers".format(ctx.label.name))
    lines = ctx.actions.args().set_param_file_format("multiline")
    ctx.actions.write(listing, lines.add_all(depset(sdks, transitive = [headers]), expand_directories = False, map_each = _listed_path))
    options = ["--headers=" + listing.path, "--binutils={}/bin/{}-".format(host.sdk.path, host.triple)]
    options += ["--shared-python=" + python.sdk.path] if shared else []
    options += ["--torch-free"] if torch_free else []
    return struct(
        command = tool.python + [tool.main.path, "compile.main:main"] + options,
        folder = listing.path.removesuffix(".headers"),
        inputs = [listing, host.sdk] + tool.compile_files,
        is_shared = shared,
        lean = _lean(torch, sdks + [python.sdk]) if torch and torch.index else None,
        memory = memory,
        steps = [],
        uses_torch = bool(torch),
        verdicts = {},
    )

def register_step(actions, step, output, message, inputs, options = [], outputs = [], may_skip = False, shareable = False):
    """Registers an action that runs a step through pytools/gpuwheel/actions/compile/main.py.

    Args:
      actions: of the rule.
      step: from `run_step`.
      output: the object.
      message: for the progress line.
      inputs: files beyond the step's own.
      options: further options for main.py.
      outputs: further outputs.
      may_skip: whether it may skip the command, so that a compile must note whether it ran.
      shareable: whether other rules may register the same action. Bazel then lets it skip no headers.
    """
    skips_headers = step.exact_depfile and not shareable
    unused = actions.declare_file(output.basename + ".unused", sibling = output) if skips_headers else None
    note = actions.declare_file(output.basename + ".compiled", sibling = output) if may_skip and step.src else None
    fallback = actions.declare_file(output.basename + ".fallback", sibling = output) if step.lean else None
    own_options = ["--object=" + output.path] + (["--source=" + step.src.path] if step.src else [])
    own_options += ["--exact-depfile"] if step.exact_depfile else []
    own_options += ["--unused=" + unused.path] if unused else []
    own_options += step.lean.options if step.lean else []
    actions.run(
        arguments = step.runner[1:] + own_options + options + ["--"] + step.command,
        env = ENVIRONMENT | step.env,
        executable = step.runner[0],
        inputs = depset(inputs + ([step.lean.index] if step.lean else []), transitive = [step.inputs]),
        mnemonic = step.mnemonic + ("OrReuse" if note else ""),
        outputs = [file for file in [output, unused, note, fallback] if file] + outputs,
        progress_message = message,
        resource_set = resource_set(step.megabytes),
        toolchain = None,
        unused_inputs_list = unused,
    )

def run_step(request, inputs, src = None, objects = [], exact_depfile = False, **fields):
    """Registers a compile or a device link. A library records it, for each Python to repeat.

    Args:
      request: see above.
      inputs: depset of what else it reads.
      src: the source of a compile.
      objects: those of a link.
      exact_depfile: as for `run_compiler`.
      **fields: its `command`, `env`, `megabytes`, progress `message`, `mnemonic` and `output`.
    """
    runner = request.runner
    inputs = depset(runner.inputs, transitive = [inputs])
    lean = runner.lean if src and src.extension not in ["c", "s", "S"] else None
    step = struct(exact_depfile = exact_depfile, inputs = inputs, lean = lean, objects = objects, runner = runner.command, src = src, **fields)
    output, message = step.output, step.message
    if not runner.is_shared:
        register_step(request.actions, step, output, message, objects)
        return
    runner.steps.append(step)
    runner.verdicts[output] = request.actions.declare_file(output.basename + ".verdict", sibling = output)
    verdicts = [runner.verdicts[file] for file in objects]
    options = ["--verdict=" + verdict.path for verdict in verdicts]
    register_step(request.actions, step, output, message, objects + verdicts, options, [runner.verdicts[output]], may_skip = True)

def run_compiler(request, src, output, command, inputs, memory, mnemonic, env = {}, note = "", exact_depfile = False):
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
      exact_depfile: whether -MD lists every header that is read, so that edits to the others can be
        ignored. Most device compilers list those of only one of their passes.
    """
    runner = request.runner
    with_torch = with_lean_headers(memory.torch) if runner.lean else memory.torch
    run_step(
        request,
        command = command,
        env = env,
        inputs = depset([src, request.translated.get(src, src)] + inputs, transitive = [request.context.headers]),
        megabytes = runner.memory.get(src, with_torch if runner.uses_torch else memory.plain),
        message = "Compiling " + project_path(src) + note,
        mnemonic = mnemonic,
        exact_depfile = exact_depfile,
        output = output,
        src = src,
    )
