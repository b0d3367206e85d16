"""Gives a source_wheel the project as it is, which no `glob` can: with modes, links and git."""

visibility("private")

# What the `glob` that `pytools init` wrote in gpuwheel 0.1.0 excludes.
_EXCLUDED_BY_INIT = [
    "**/*.pyc",
    "*bazelrc",
    "BUILD",
    "MODULE.bazel",
    "build/bdist.*/**",
    "build/lib*/**",
    "build/temp.*/**",
    "pytools.lock",
    "tools/bazel",
]

def _is_glob_of_init(name, srcs):
    if name != "wheel" or type(srcs) != "list" or not native.glob(["tools/bazel"], allow_empty = True):
        return False
    if [src for src in srcs if type(src) != "string" or src.startswith((":", "/", "@"))]:
        return False
    folders = {src.partition("/")[0] + "/**": None for src in srcs if "/" in src}
    return srcs == native.glob(["*"] + folders.keys(), exclude = _EXCLUDED_BY_INIT, allow_empty = True)

def project_srcs(name, srcs):
    """Chooses the files of a source_wheel's project.

    Args:
      name: the target's name.
      srcs: as the user gave them, or None.

    Returns:
      Those labels, or else that of the workspace's snapshot.
    """
    is_at_the_top = not native.package_name() and not native.repo_name()
    if srcs == None and not is_at_the_top:
        fail("the source_wheel {} needs `srcs`. Only one beside the project's MODULE.bazel can go without.".format(name))
    if srcs == None or (is_at_the_top and _is_glob_of_init(name, srcs)):
        return [Label("@gpuwheel_checkout//:snapshot")]
    return srcs
