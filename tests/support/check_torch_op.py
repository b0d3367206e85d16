"""Run inside an environment: `python check_torch_op.py DEVICE` compares torch_op with torch."""

import sys

import torch
import torch_op

torch.manual_seed(0)
for dtype in (torch.float32, torch.float64):
    for shape in [(1, 1), (300, 7), (0, 3)]:
        gate, value = torch.randn(2, *shape, dtype=dtype, device=sys.argv[1]).transpose(1, 2)
        expected = torch.nn.functional.silu(gate) * value
        torch.testing.assert_close(torch_op.gated_silu(gate, value), expected)

# An exception carries a std::string from the extension to torch, so this needs the right ABI.
message = ""
try:
    torch_op.gated_silu(torch.ones(2, device=sys.argv[1]), torch.ones(3, device=sys.argv[1]))
except RuntimeError as error:
    message = str(error)
assert "gate has shape [2] and value has [3]" in message
print(torch.__version__)
