"""Fused Adam computes only on a GPU."""

import importlib

from deepspeed.git_version_info_installed import installed_ops

assert installed_ops["fused_adam"]
assert importlib.import_module("deepspeed.ops.adam.fused_adam_op").multi_tensor_adam
