"""Run inside an environment: `python check_softmax.py DEVICE` compares gpu_softmax with NumPy."""

import sys

import gpu_softmax
import numpy as np

random = np.random.RandomState(0)
shapes = [(7,), (3, 1), (5, 1000), (2, 3, 257), (70000, 3), (0, 4)]
arrays = [random.normal(scale=5, size=shape).astype(np.float32) for shape in shapes]
arrays.append(np.array([[1e4, 1e4 + 1, -1e4, -np.inf]], np.float32))  # would overflow exp
arrays.append(arrays[2].T)  # not contiguous
for array in arrays:
    powers = np.exp(array.astype(np.float64) - array.max(axis=-1, keepdims=True))
    result = gpu_softmax.softmax(array, device=sys.argv[1])
    assert (result.dtype, result.shape) == (np.float32, array.shape)
    np.testing.assert_allclose(
        result, powers / powers.sum(axis=-1, keepdims=True), rtol=1e-4, atol=1e-12
    )
print(gpu_softmax.BACKEND)
