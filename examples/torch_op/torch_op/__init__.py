"""A fused `silu(gate) * value`, the activation of SwiGLU."""

from pathlib import Path

import torch

__all__ = ["gated_silu"]
__version__ = "0.1.0"

torch.ops.load_library(str(Path(__file__).with_name("_ops.so")))


def gated_silu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Both tensors have one shape, dtype (float32 or float64) and device. It has no gradient."""
    result: torch.Tensor = torch.ops.torch_op.gated_silu(gate, value)
    return result
