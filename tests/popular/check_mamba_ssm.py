"""Its kernels compute only on a GPU, and the package asks Triton for one when it is imported."""

import importlib

import torch

kernels = importlib.import_module("selective_scan_cuda")
ones = torch.ones(1, 1, 4)
try:
    kernels.fwd(ones, ones, torch.ones(1, 1), ones[None], ones[None], None, None, None, False)
except RuntimeError as error:
    message = str(error)
assert "is_cuda" in message
