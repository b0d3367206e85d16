"""Softmax on the host or on an accelerator."""

import numpy as np

from gpu_softmax import _native

__all__ = ["BACKEND", "softmax"]

#: What this wheel was built for: "cpu", "cuda", "rocm" or "sycl".
BACKEND: str = _native.BACKEND


def softmax(array: np.ndarray, device: str = "host") -> np.ndarray:
    """Softmax over the last axis of a float32 array.

    `device` is "host" or "accelerator". With no accelerator, the latter raises RuntimeError.
    """
    if device not in ("host", "accelerator"):
        raise ValueError(f"device must be 'host' or 'accelerator', not {device!r}")
    if not isinstance(array, np.ndarray) or array.dtype != np.float32:
        found = getattr(array, "dtype", type(array).__name__)
        raise TypeError(f"softmax takes a float32 NumPy array, not {found}")
    if array.ndim == 0:
        raise ValueError("softmax needs an array with at least one axis")
    return _native.softmax(np.ascontiguousarray(array), device == "accelerator")
