#include <cuda_runtime.h>

#include "rms_norm.h"

namespace xla_op {
namespace {

constexpr int kWarp = 32;

// One warp for each row.
__global__ void rms_norm(const float* input, float* output, int64_t columns, float epsilon) {
  const float* from = input + blockIdx.x * columns;
  float* to = output + blockIdx.x * columns;
  float squares = 0;
  for (int64_t i = threadIdx.x; i < columns; i += kWarp) squares += from[i] * from[i];
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    squares += __shfl_xor_sync(0xffffffff, squares, distance);
  }
  const float scale = rsqrtf(squares / columns + epsilon);
  for (int64_t i = threadIdx.x; i < columns; i += kWarp) to[i] = from[i] * scale;
}

}  // namespace

const char* launch_rms_norm(CUstream_st* stream, const float* input, float* output, int64_t rows,
                            int64_t columns, float epsilon) {
  rms_norm<<<rows, kWarp, 0, stream>>>(input, output, columns, epsilon);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

}  // namespace xla_op
