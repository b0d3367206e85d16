"""These run on JAX's default device."""

import jax
import numpy as np
import pytest
import xla_op


@pytest.mark.parametrize("shape", [(7,), (3, 1), (5, 1000), (2, 3, 257), (0, 4)])
def test_it_matches_numpy_under_jit(shape):
    array = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    expected = array / np.sqrt((array.astype(np.float64) ** 2).mean(-1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(jax.jit(xla_op.rms_norm)(array), expected, rtol=1e-5)


def test_the_handlers_error_reaches_python():
    with pytest.raises(Exception, match="it needs an axis"):
        jax.jit(xla_op.rms_norm)(np.float32(1)).block_until_ready()
