"""Assemble, inspect and finish wheels. `pytools verify` makes the same checks."""
