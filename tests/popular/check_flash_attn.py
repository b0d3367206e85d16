"""It computes only on a GPU."""

from flash_attn import flash_attn_interface

assert {"fwd", "bwd", "fwd_kvcache"} <= set(dir(flash_attn_interface.flash_attn_gpu))
