"""The implementation of the `pytools` command. Nothing in this package is public."""

__all__: list[str] = []
