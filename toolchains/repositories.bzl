"""Repository rules over the SDK store that `pytools` keeps."""

_SDK_BUILD = 'exports_files(["sdk"] + glob(["sdk/bin/*"], allow_empty = True))\n'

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
        fetcher = json.decode(ctx.os.environ["GPUWHEEL_FETCHER"])
        if ctx.execute(fetcher + [ctx.attr.sdk], timeout = 24 * 3600, quiet = False).return_code:
            fail("cannot fetch {}; the cause is printed above".format(ctx.attr.sdk))

    # Fetch again if someone deletes the folder.
    ctx.watch(folder)
    return folder

def _sdk_repository_impl(ctx):
    ctx.symlink(_fetch(ctx, ctx.attr.folder), "sdk")
    ctx.file("BUILD", _SDK_BUILD)

sdk_repository = repository_rule(
    implementation = _sdk_repository_impl,
    doc = "A locked SDK, as the one directory `:sdk`.",
    attrs = {
        "folder": attr.string(mandatory = True, doc = "Its name in the store, which holds a digest."),
        "sdk": attr.string(mandatory = True),
    },
)

def _folder_repository_impl(ctx):
    for name, path in ctx.attr.parts.items():
        ctx.symlink(path, "sdk/" + name)
    ctx.file("BUILD", _SDK_BUILD)

folder_repository = repository_rule(
    implementation = _folder_repository_impl,
    doc = "An SDK on this machine, as `:sdk`. Bazel hashes what the links lead to.",
    attrs = {"parts": attr.string_dict(doc = "Each path in the SDK, and its absolute path.")},
)

def _locked_source_impl(ctx):
    for entry in _fetch(ctx, json.decode(read_catalog(ctx))["sdks"][ctx.attr.sdk]).readdir():
        ctx.symlink(entry, entry.basename)
    ctx.symlink(ctx.attr.build_file, "BUILD.bazel")

locked_source = repository_rule(
    implementation = _locked_source_impl,
    doc = "Locked upstream sources, under a BUILD file of ours.",
    attrs = {
        "build_file": attr.label(mandatory = True),
        "sdk": attr.string(mandatory = True),
    },
)

def _source_repository_impl(ctx):
    folder = json.decode(read_catalog(ctx))["sdks"].get(ctx.attr.sdk, "not locked")
    ctx.symlink(_fetch(ctx, folder), "source")
    ctx.file("BUILD", 'filegroup(name = "{}", srcs = ["source"], visibility = ["//visibility:public"])\n'.format(ctx.attr.target))

source_repository = repository_rule(
    implementation = _source_repository_impl,
    doc = "A source that the project has declared, as one directory.",
    attrs = {"sdk": attr.string(mandatory = True), "target": attr.string(mandatory = True)},
)

def _catalog_repository_impl(ctx):
    ctx.file("BUILD")
    ctx.file("catalog.bzl", "\n".join([
        "CATALOG = json.decode({})".format(repr(ctx.attr.catalog)),
        "def sdk_label(name, path):",
        '    return Label("@{}//:{}".format(name, path))',
    ]))

catalog_repository = repository_rule(
    implementation = _catalog_repository_impl,
    doc = "The catalog as Starlark, and labels into the SDKs. Loading it fetches none of them.",
    attrs = {"catalog": attr.string(mandatory = True)},
)
