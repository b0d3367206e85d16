"""repacked_wheel: a matrix of changed and audited copies of a published wheel."""

load("//toolchains/locked:toolchain.bzl", "locked_entry")
load(":matrix.bzl", "finished_wheels", "inside_cells")
load(":repack.bzl", "repack")

visibility("//")

def repacked_wheel(
        name,
        upstream,
        configs = [],
        distribution = None,
        version = None,
        drop = [],
        patches = [],
        add = {},
        extensions = [],
        bundle = [],
        provided_libraries = [],
        license_files = [],
        drop_requirements = [],
        add_requirements = [],
        **kwargs):
    """Repacks a locked wheel for each requested config and Python, into the folder `name`.

    Args:
      name: the target's name.
      upstream: a release that `pytools lock --upstream` has pinned, like "triton==3.1.0".
      configs: the configs that it supports, the first being its default. Empty means all.
      distribution: a new name for the project.
      version: a new version.
      drop: globs for the files and folders to leave out.
      patches: unified diffs, applied in order with `-p1`.
      add: a dict from each file to its path in the wheel, or to a folder that ends in `/`.
      extensions: py_extensions to add.
      bundle: shared libraries, of which it takes those that its binaries need.
      provided_libraries: globs for the libraries that its requirements provide.
      license_files: the licences of what is added and bundled.
      drop_requirements: the names of the requirements to remove.
      add_requirements: further requirements.
      **kwargs: common attributes, such as `tags` and `visibility`.
    """
    project, equals, release = upstream.partition("==")
    if not (project and equals and release):
        fail("`upstream` of '{}' must name one release, like triton==3.1.0".format(name))
    upstream = project.strip().lower().replace("_", "-").replace(".", "-") + "==" + release.strip()

    inner = inside_cells(kwargs)
    locked_entry(name = name + ".upstream", entry = "unpacked %s {python}" % upstream, **inner)
    repack(
        name = name + ".repacked",
        add = add,
        add_requirements = add_requirements,
        bundle = bundle,
        distribution = distribution,
        drop = drop,
        drop_requirements = drop_requirements,
        extensions = extensions,
        license_files = license_files,
        patches = patches,
        upstream = upstream,
        wheel = name + ".upstream",
        **inner
    )
    finished_wheels(name, name + ".repacked", configs, kwargs, upstream, provided_libraries = provided_libraries, version = version)
