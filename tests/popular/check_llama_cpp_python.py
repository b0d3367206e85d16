import ctypes

import llama_cpp

ggml = llama_cpp.llama_cpp._lib
ggml.ggml_fp32_to_fp16.restype = ctypes.c_uint16
assert ggml.ggml_fp32_to_fp16(ctypes.c_float(1.5)) == 0x3E00
