"""It computes only on a GPU."""

import grouped_gemm

assert grouped_gemm.backend.backend.gmm.__doc__.startswith("gmm(")
