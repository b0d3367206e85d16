"""Real spherical harmonics from sphericart's kernels. Upstream's package omits the SYCL ones."""

import numpy as np

from sphericart_sycl import _native

__all__ = ["spherical_harmonics"]


def spherical_harmonics(
    l_max: int, xyz: np.ndarray, device: str = "host"
) -> "tuple[np.ndarray, np.ndarray]":
    """The harmonics up to degree `l_max` at each of n points, and their gradients.

    `xyz` has shape (n, 3), and is float32 or float64. The results have its dtype, and the shapes
    (n, (l_max + 1)**2) and (n, 3, (l_max + 1)**2). `device` is "host" or "accelerator"; with no
    SYCL device, the latter raises RuntimeError.
    """
    if device not in ("host", "accelerator"):
        raise ValueError(f"device must be 'host' or 'accelerator', not {device!r}")
    if l_max < 0:
        raise ValueError(f"l_max must not be negative, and is {l_max}")
    if not isinstance(xyz, np.ndarray) or xyz.dtype not in (np.float32, np.float64):
        raise TypeError("xyz must be a float32 or float64 NumPy array")
    if xyz.ndim != 2 or xyz.shape[1] != 3:
        raise ValueError(f"xyz must have shape (n, 3), not {xyz.shape}")
    size = (l_max + 1) ** 2
    values = np.empty((len(xyz), size), xyz.dtype)
    gradients = np.empty((len(xyz), 3, size), xyz.dtype)
    if len(xyz):
        _native.compute(
            l_max, np.ascontiguousarray(xyz), values, gradients, device == "accelerator"
        )
    return values, gradients
