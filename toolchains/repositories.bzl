"""Repository rules over the SDK store that `pytools` keeps."""

visibility("//")

# Apart from the names that a project gives its sources and its other repositories.
_SDK_PREFIX = "gpuwheel."

def _from_pytools(ctx, variable):
    value = ctx.getenv(variable)
    if not value:
        fail("gpuwheel needs the locks and the fetcher that pytools hands to Bazel. " +
             "Start Bazel with `pytools bazel ARGS...`.")
    return value

def read_catalog(ctx):
    """Returns the config table, joined with gpuwheel's lock and the project's, as JSON."""

    # The file is named after its contents, so watching the variable is enough.
    return ctx.read(_from_pytools(ctx, "GPUWHEEL_CATALOG"), watch = "no")

def _fetch(ctx, folder_name):
    folder = ctx.path(_from_pytools(ctx, "GPUWHEEL_STORE")).get_child(folder_name)
    if not folder.exists:
        ctx.report_progress("Fetching " + ctx.attr.sdk)
        fetcher = [ctx.os.environ["GPUWHEEL_PYTHON"], "-m", "gpuwheel.fetch"]
        if ctx.execute(fetcher + [ctx.attr.sdk], timeout = 24 * 3600, quiet = False).return_code:
            fail("cannot fetch {}; the cause is printed above".format(ctx.attr.sdk))

    # pytools/gpuwheel/bazel/deleted_sdks.py reads this, to have a deleted folder fetched again.
    ctx.watch(folder)
    return folder

def _sdk_repository_impl(ctx):
    if ctx.attr.folder:
        ctx.symlink(_fetch(ctx, ctx.attr.folder), "sdk")
    for name, path in ctx.attr.parts.items():
        ctx.symlink(path, "sdk/" + name)
    ctx.file("BUILD", 'exports_files(["sdk"] + glob(["sdk/bin/*"], allow_empty = True))\n')

_sdk_repository = repository_rule(
    implementation = _sdk_repository_impl,
    doc = "An SDK, as the one directory `:sdk`. Bazel hashes what its links lead to.",
    attrs = {
        "folder": attr.string(doc = "For a locked one: its name in the store, which holds a digest."),
        "parts": attr.string_dict(doc = "For one on this host: each path in it, and its absolute path."),
        "sdk": attr.string(),
    },
)

def _source_repository_impl(ctx):
    folder = _fetch(ctx, ctx.attr.folder)
    if ctx.attr.build_file:
        for entry in folder.readdir():
            ctx.symlink(entry, entry.basename)
        ctx.symlink(ctx.attr.build_file, "BUILD.bazel")
    else:
        ctx.symlink(folder, "source")
        ctx.file("BUILD", 'filegroup(name = "{}", srcs = ["source"], visibility = ["//visibility:public"])\n'.format(ctx.attr.target))

_source_repository = repository_rule(
    implementation = _source_repository_impl,
    doc = "Locked sources, as one directory or under a BUILD file of ours.",
    attrs = {name: attr.string(mandatory = True) for name in ["folder", "sdk", "target"]} | {"build_file": attr.label()},
)

def _module_repository_impl(ctx):
    for entry in _fetch(ctx, ctx.attr.folder).get_child("sources", ctx.name).readdir():
        ctx.symlink(entry, entry.basename)

module_repository = repository_rule(
    implementation = _module_repository_impl,
    doc = "The module of this name in the locked registry, for a build without Bzlmod.",
    attrs = {"folder": attr.string(mandatory = True), "sdk": attr.string(default = "bazel-registry")},
)

def _files_repository_impl(ctx):
    for name, lines in ctx.attr.files.items():
        ctx.file(name, "\n".join(lines), legacy_utf8 = False)

_files_repository = repository_rule(
    implementation = _files_repository_impl,
    attrs = {"files": attr.string_list_dict(doc = "Each file's lines.")},
)

def _reader_repository_impl(ctx):
    # This is new for each command, so the reader runs each time.
    ctx.getenv("GPUWHEEL_COMMAND")
    result = ctx.execute([ctx.os.environ["GPUWHEEL_PYTHON"], "-m", ctx.attr.module])
    if result.return_code:
        fail("{} failed: {}".format(ctx.attr.module, result.stderr))
    ctx.file("BUILD", legacy_utf8 = False, content = "\n".join([
        'load("@bazel_skylib//rules:common_settings.bzl", "string_setting")',
        'string_setting(name = "state", build_setting_default = {}, visibility = ["//visibility:public"])'.format(repr(result.stdout)),
    ]))

_reader_repository = repository_rule(
    implementation = _reader_repository_impl,
    doc = "`:state` is the JSON that a module of `pytools` prints.",
    attrs = {"module": attr.string(mandatory = True)},
)

def _recorded_repository_impl(ctx):
    folder = ctx.getenv("GPUWHEEL_RECORDED")
    if folder:
        for name in ["BUILD", "files"]:
            ctx.symlink(folder + "/" + name, name)
    else:
        ctx.file("BUILD", "\n".join([
            'load("@gpuwheel//rules:recorded.bzl", "recordings")',
            'recordings(name = "recordings", visibility = ["//visibility:public"])',
        ]))

_recorded_repository = repository_rule(
    implementation = _recorded_repository_impl,
    doc = "`:recordings` has the compiles that `pytools build` has recorded. Under plain Bazel it has none.",
)

def _checkout_repository_impl(ctx):
    # This is new for each command, so the snapshot is never stale.
    ctx.getenv("GPUWHEEL_COMMAND")
    ctx.file("BUILD", 'filegroup(name = "snapshot", srcs = glob(["pack-*", "project.tar"]), visibility = ["//visibility:public"])\n')
    command = [ctx.os.environ["GPUWHEEL_PYTHON"], "-m", "gpuwheel.project.existing"]
    if ctx.execute(command, timeout = 24 * 3600, quiet = False).return_code:
        fail("cannot copy the project; the cause is printed above")

_checkout_repository = repository_rule(
    implementation = _checkout_repository_impl,
    doc = "`:snapshot` is the workspace's folder with its git checkout, as a source_wheel takes it.",
)

def _declare_source(name, source, folders):
    if source["release"]:
        _files_repository(name = name, files = {"BUILD": [
            'load("@gpuwheel//rules:prebuilt.bzl", "prebuilt_wheel")',
            'prebuilt_wheel(name = "{}", release = "{}", visibility = ["//visibility:public"])'.format(name, source["release"]),
        ]})
    else:
        _source_repository(
            name = name,
            build_file = Label(source["build_file"]) if source["build_file"] else None,
            folder = folders.get(source["sdk"], "not locked"),
            sdk = source["sdk"],
            target = name,
        )

def declare_repositories(text):
    """Declares every repository of gpuwheel. Each is fetched only when it is used.

    Args:
      text: the catalog's own JSON, since `json.encode` would sort the release 2.14 before 2.7.
    """
    catalog = json.decode(text)
    _files_repository(name = "gpuwheel_catalog", files = {"BUILD": [], "catalog.bzl": [
        "CATALOG = json.decode({})".format(repr(text)),
        "def sdk_label(name, path):",
        '    return Label("@{}" + name + "//:" + path)'.format(_SDK_PREFIX),
        "def source_label(name):",
        '    return Label("@" + name)',
    ]})
    _checkout_repository(name = "gpuwheel_checkout")
    _reader_repository(name = "gpuwheel_git", module = "gpuwheel.bazel.git")
    _recorded_repository(name = "gpuwheel_recorded")
    _reader_repository(name = "gpuwheel_run", module = "gpuwheel.bazel.run_facts")
    for name, folder in catalog["sdks"].items():
        _sdk_repository(name = _SDK_PREFIX + name, sdk = name, folder = folder)
    for name, config in catalog["configs"].items():
        if config["folder"]:
            _sdk_repository(name = _SDK_PREFIX + name, parts = config["folder_parts"])
    for name, source in catalog["sources"].items():
        _declare_source(name, source, catalog["sdks"])
