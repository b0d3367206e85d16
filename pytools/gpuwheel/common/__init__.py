"""Errors, files, locks and archives, for the command and for Bazel's actions alike."""
