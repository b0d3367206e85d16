"""It computes only on a GPU, but NVRTC compiles with none."""

import cupy

assert cupy.cuda.runtime.runtimeGetVersion() // 1000 == 13
assert cupy.cuda.cub.available
assert cupy.cuda.thrust.available
