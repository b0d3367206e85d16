"""Build a project that has no BUILD file, from a workspace in the cache."""
