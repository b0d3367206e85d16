"""Start Bazel and read its records."""
