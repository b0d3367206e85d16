"""All that runs inside Bazel's actions."""
