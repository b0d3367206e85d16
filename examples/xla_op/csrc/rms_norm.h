#pragma once

#include <cstdint>

struct CUstream_st;

namespace xla_op {

// Starts the kernel, and returns CUDA's message if that fails.
const char* launch_rms_norm(CUstream_st* stream, const float* input, float* output, int64_t rows,
                            int64_t columns, float epsilon);

}  // namespace xla_op
