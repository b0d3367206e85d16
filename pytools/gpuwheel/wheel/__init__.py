"""Assemble, inspect and finish wheels. This package also runs inside Bazel actions."""
