import gpu_softmax
import numpy as np
import pytest


@pytest.mark.parametrize("device", ["host", "accelerator"])
def test_it_matches_numpy(device):
    array = np.random.RandomState(0).normal(scale=5, size=(5, 1000)).astype(np.float32)
    try:
        result = gpu_softmax.softmax(array, device=device)
    except RuntimeError as error:
        # `pytools test` always offers SYCL a device.
        if device == "host" or gpu_softmax.BACKEND == "sycl":
            raise
        pytest.skip(str(error))
    powers = np.exp(array.astype(np.float64))
    np.testing.assert_allclose(result, powers / powers.sum(-1, keepdims=True), rtol=1e-4)
