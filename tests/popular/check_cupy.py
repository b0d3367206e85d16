"""It computes only on a GPU."""

import cupy

assert cupy.cuda.nvrtc.getVersion() == (13, 0)
assert cupy.cuda.cub.available
assert cupy.cuda.thrust.available
