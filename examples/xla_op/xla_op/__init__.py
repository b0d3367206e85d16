"""RMS normalisation as an XLA custom call."""

import jax
import numpy as np

from xla_op import _native

__all__ = ["PLATFORMS", "rms_norm"]

_TARGET = "xla_op_rms_norm"

#: Those that this wheel has a handler for.
PLATFORMS = [name for name in ("cpu", "CUDA") if hasattr(_native, name)]

for _platform in PLATFORMS:
    jax.ffi.register_ffi_target(_TARGET, getattr(_native, _platform), platform=_platform)


def rms_norm(array: jax.Array, epsilon: float = 1e-6) -> jax.Array:
    """Divide a float32 array by its root mean square over the last axis."""
    if array.dtype != np.float32:
        raise TypeError(f"rms_norm takes float32, not {array.dtype}")
    result = jax.ShapeDtypeStruct(array.shape, array.dtype)
    call = jax.ffi.ffi_call(_TARGET, result, vmap_method="broadcast_all")
    return call(array, epsilon=np.float32(epsilon))
