"""Runs inside Bazel's compile actions. An edit to this package recompiles everything."""
