import pytest
import stable_op
import torch

DEVICES = ["cpu"]
if torch.cuda.is_available() and torch._C._dispatch_has_kernel_for_dispatch_key(
    "stable_op::swish", "CUDA"
):
    DEVICES.append("cuda")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(1, 1), (300, 7), (0, 3)])
def test_it_matches_torch(device, shape):
    x = torch.randn(shape, device=device).T
    torch.testing.assert_close(stable_op.swish(x, 1.5), x * torch.sigmoid(1.5 * x))


def test_another_dtype_is_refused():
    with pytest.raises(RuntimeError, match="swish takes float32"):
        stable_op.swish(torch.ones(2, dtype=torch.float64))
