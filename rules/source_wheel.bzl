"""source_wheel: a matrix of audited wheels from a project's own PEP 517 backend."""

load("//toolchains/locked:toolchain.bzl", "locked_entry")
load(":checkout.bzl", "project_srcs")
load(":matrix.bzl", "finished_wheels", "inside_cells")
load(":source_build.bzl", "source_build")

visibility("//")

def source_wheel(
        name,
        srcs = None,
        configs = [],
        deps = [],
        extensions = [],
        env = {},
        build_requires = [],
        conda = [],
        pure = False,
        distribution = None,
        version = None,
        provided_libraries = [],
        stable_torch = None,
        torch = None,
        **kwargs):
    """Runs a project's own build for each requested config, Python and torch, into the folder `name`.

    Args:
      name: the target's name.
      srcs: the project: its files, or one folder, archive or declared source. With none,
        it is the workspace's folder as it is, with its git checkout.
      configs: the configs that it supports, the first being its default. Empty means all.
      deps: torch, the vendors' libraries, and other wheels to build against.
      extensions: py_extensions that take the place of those that setup.py would compile.
      env: variables for its build.
      build_requires: requirements from PyPI, beyond those that it declares.
      conda: programs and libraries from conda-forge.
      pure: whether it has no native code, so that one build serves every cell.
      distribution: a new name for the project.
      version: a new version.
      provided_libraries: globs for the libraries that its requirements provide.
      stable_torch: the oldest torch whose stable ABI it keeps to. One build then serves all newer ones.
      torch: a source_wheel of torch, which takes the place of the locked one.
      **kwargs: common attributes, such as `tags` and `visibility`.
    """
    if pure and torch:
        fail("'{}' is `pure`, so it is tied to no build of torch. Remove its `torch`.".format(name))
    label = "//{}:{}".format(native.package_name(), name)
    inner = inside_cells(kwargs)

    # pytools/gpuwheel/catalog/build_inputs.py names the lock's entries alike.
    locked_entry(name = name + ".requirements", entry = "build-requires {} {{python}}".format(label), **inner)
    locked_entry(name = name + ".whole_torch", entry = "whole-torch {} {{python}} {{torch}}".format(label), **inner)
    conda_entry = "conda " + ", ".join(sorted(conda))
    locked_entry(name = name + ".conda", entry = conda_entry, **inner)
    locked_entry(name = name + ".conda_of_config", entry = conda_entry + " for {config}", **inner)
    source_build(
        name = name + ".built",
        srcs = project_srcs(name, srcs),
        build_requires = build_requires,
        conda = conda,
        distribution = distribution,
        env = env,
        extensions = extensions,
        locked_conda = [name + ".conda_of_config", name + ".conda"],
        locked_requirements = name + ".requirements",
        locked_whole_torch = name + ".whole_torch",
        provided_libraries = provided_libraries,
        pure = pure,
        version = version,
        wheel_label = label,
        deps = deps,
        **inner
    )
    finished_wheels(name, name + ".built", configs, kwargs, provided_libraries = provided_libraries, stable_torch = stable_torch, torch = torch, version = version)
