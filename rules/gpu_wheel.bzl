"""gpu_wheel: a matrix of audited wheels."""

load(":matrix.bzl", "finished_wheels", "inside_cells")
load(":payload.bzl", "payload")
load(":py_wheel.bzl", "py_wheel")

visibility("//")

_METADATA_GLOBS = ["AUTHORS*", "COPYING*", "LICENCE*", "LICENSE*", "LICENSES/**", "NOTICE*", "README*"]

def gpu_wheel(
        name,
        pyproject,
        deps,
        configs = [],
        metadata_files = None,
        strip_prefixes = ["src"],
        version = None,
        version_file = None,
        stable_torch = None,
        torch = None,
        **kwargs):
    """Builds a wheel for each requested config, Python and torch, into the folder `name`.

    Args:
      name: the target's name.
      pyproject: the pyproject.toml whose [project] table is the metadata.
      deps: extensions, and Python sources and data as files, filegroups or py_libraries.
      configs: the configs that it supports, the first being its default. Empty means all.
      metadata_files: the readme and licence files that [project] names. By default, the
        package's README*, LICENSE* and the like.
      strip_prefixes: folders to leave out of paths in the wheel.
      version: the version, if [project] lists it as dynamic.
      version_file: or a file that holds it, alone or as `__version__ = "..."`.
      stable_torch: the oldest torch whose stable ABI it keeps to. One build then serves all newer ones.
      torch: a source_wheel of torch, which takes the place of the locked one.
      **kwargs: common attributes, such as `tags` and `visibility`.
    """
    if metadata_files == None:
        metadata_files = native.glob(_METADATA_GLOBS, allow_empty = True)

    inner = inside_cells(kwargs)
    payload(name = name + ".payload", deps = deps, pyproject = pyproject, strip_prefixes = strip_prefixes, **inner)

    # py_wheel cannot read pyproject.toml, so the real name and version come with the finish.
    py_wheel(
        name = name + ".assembled",
        abi = "$(WHEEL_ABI_TAG)",
        distribution = name.replace("/", "_") + "_payload",
        platform = "linux_x86_64",
        python_tag = "$(WHEEL_PYTHON_TAG)",
        stamp = 0,
        strip_path_prefixes = ["{}/{}.payload/".format(native.package_name(), name).lstrip("/")],
        toolchains = [name + ".payload"],
        version = "0",
        deps = [name + ".payload"],
        **inner
    )
    finished_wheels(
        name,
        name + ".assembled",
        configs,
        kwargs,
        metadata_files = metadata_files,
        payload = name + ".payload",
        pyproject = pyproject,
        stable_torch = stable_torch,
        torch = torch,
        version = version,
        version_file = version_file,
    )
