"""Run a project's own PEP 517 backend. All of this runs inside Bazel's actions."""
