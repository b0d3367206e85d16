"""The implementation of the `pytools` command. Only `gpuwheel.backend` is public."""

__all__: list[str] = []
