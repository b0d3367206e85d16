"""The activation `x * sigmoid(beta * x)`."""

from pathlib import Path

import torch

__all__ = ["swish"]

torch.ops.load_library(str(Path(__file__).with_name("_ops.so")))


def swish(x: torch.Tensor, beta: float = 1.0) -> torch.Tensor:
    """Apply it to a tensor of float32. It has no gradient."""
    result: torch.Tensor = torch.ops.stable_op.swish(x, beta)
    return result
