"""It computes only on a GPU."""

import transformer_engine.pytorch
import transformer_engine_torch

assert transformer_engine.pytorch.Linear
assert transformer_engine_torch.DType.kFloat32
