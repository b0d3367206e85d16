"""Make the error for a build that lacks a requirement or torch, or is wrongly marked pure."""

from gpuwheel.actions.pep517.round import Round
from gpuwheel.common.errors import FetchError, GpuwheelError, UsageError


def not_ready(found: Round) -> GpuwheelError:
    label = found.label
    if found.wants_torch:
        return UsageError(
            f'the build of {label} needs torch. Add "@gpuwheel//:torch" to its `deps`.'
        )
    if found.is_not_pure:
        return UsageError(
            f"{label} was built as a pure project, and has native code.\n"
            "  Remove its `pure`, or for a project with no BUILD file, set --way=general."
        )
    config = f"--config={found.config} " if found.missing_conda else ""
    return FetchError(
        f"the build of {label} requires {', '.join(found.missing + found.missing_conda)}, which "
        f"the lock does not hold.\n  Run `pytools lock {label} {config}--python={found.python}`."
    )
