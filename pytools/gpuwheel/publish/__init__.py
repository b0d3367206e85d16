"""Verify, test, index and upload built wheels."""
