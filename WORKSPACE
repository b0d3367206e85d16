# Only for `--noenable_bzlmod`. MODULE.bazel is the usual way.
workspace(name = "gpuwheel")

load("//:workspace.bzl", "gpuwheel_workspace")

gpuwheel_workspace()
