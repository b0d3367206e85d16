"""Its kernels compute only on a GPU, and the package asks Triton for one when it is imported."""

import importlib

importlib.import_module("torch")
kernels = importlib.import_module("megablocks_ops")
assert {"histogram", "sort", "inclusive_cumsum"} <= set(dir(kernels))
