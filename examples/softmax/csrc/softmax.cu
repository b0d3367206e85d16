#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "softmax.h"

namespace gpu_softmax {
namespace {

constexpr unsigned kThreads = 256;
constexpr std::size_t kMaxBlocks = 65535;

// Combines one value from each thread. Shared memory works for any warp size, so on AMD too.
template <typename Combine>
__device__ float reduce(float value, Combine combine) {
  __shared__ float partial[kThreads];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) {
      partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
    }
    __syncthreads();
  }
  const float result = partial[0];
  __syncthreads();
  return result;
}

// One block works on one row at a time, in place.
__global__ void softmax_rows(float* data, std::size_t rows, std::size_t columns) {
  for (std::size_t row = blockIdx.x; row < rows; row += gridDim.x) {
    float* values = data + row * columns;
    float maximum = -INFINITY;
    for (std::size_t i = threadIdx.x; i < columns; i += kThreads) maximum = fmaxf(maximum, values[i]);
    maximum = reduce(maximum, [](float a, float b) { return fmaxf(a, b); });
    float sum = 0;
    for (std::size_t i = threadIdx.x; i < columns; i += kThreads) {
      values[i] = expf(values[i] - maximum);
      sum += values[i];
    }
    sum = reduce(sum, [](float a, float b) { return a + b; });
    for (std::size_t i = threadIdx.x; i < columns; i += kThreads) values[i] /= sum;
  }
}

void check(cudaError_t status, const std::string& what) {
  if (status != cudaSuccess) throw std::runtime_error(what + ": " + cudaGetErrorString(status));
}

struct DeviceBuffer {
  explicit DeviceBuffer(std::size_t bytes) { check(cudaMalloc(&data, bytes), "cannot allocate"); }
  DeviceBuffer(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { static_cast<void>(cudaFree(data)); }
  float* data = nullptr;
};

}  // namespace

const char* backend() {
#ifdef __HIP_PLATFORM_AMD__
  return "rocm";
#else
  return "cuda";
#endif
}

void on_accelerator(const float* input, float* output, std::size_t rows, std::size_t columns) {
  int devices = 0;
  check(cudaGetDeviceCount(&devices), std::string("no usable ") + backend() + " device");
  if (rows == 0) return;
  const std::size_t bytes = rows * columns * sizeof(float);
  const DeviceBuffer buffer(bytes);
  check(cudaMemcpy(buffer.data, input, bytes, cudaMemcpyHostToDevice), "cannot copy the input");
  softmax_rows<<<std::min(rows, kMaxBlocks), kThreads>>>(buffer.data, rows, columns);
  check(cudaGetLastError(), "cannot launch the kernel");
  check(cudaMemcpy(output, buffer.data, bytes, cudaMemcpyDeviceToHost), "the kernel failed");
}

}  // namespace gpu_softmax
