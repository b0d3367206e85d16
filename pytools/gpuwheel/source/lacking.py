"""The errors for a build that lacks something. `pytools` raises them too."""

from gpuwheel.errors import FetchError, GpuwheelError, UsageError


def lacking(missing: list[str], label: str, python: str) -> GpuwheelError:
    return FetchError(
        f"the build of {label} requires {', '.join(missing)}, which the lock does not hold.\n"
        f"  Run `pytools lock {label} --python={python}`."
    )


def lacking_torch(label: str) -> GpuwheelError:
    return UsageError(f'the build of {label} needs torch. Add "@gpuwheel//:torch" to its `deps`.')
