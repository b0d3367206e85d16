#include <cuda_runtime.h>
#include <torch/csrc/stable/accelerator.h>

#include "swish.h"

namespace stable_op {
namespace {

constexpr int kThreads = 256;

__global__ void kernel(const float* in, float* out, int64_t size, float beta) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < size) out[i] = swish(in[i], beta);
}

Tensor on_cuda(const Tensor& x, double beta) {
  const torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
  const Tensor input = contiguous_floats(x), result = torch::stable::empty_like(input);
  const int64_t size = input.numel();
  if (size == 0) return result;
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  kernel<<<(size + kThreads - 1) / kThreads, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
      input.const_data_ptr<float>(), result.mutable_data_ptr<float>(), size, beta);
  const cudaError_t error = cudaGetLastError();
  STD_TORCH_CHECK(error == cudaSuccess, cudaGetErrorString(error));
  return result;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(stable_op, CUDA, library) { library.impl("swish", TORCH_BOX(&on_cuda)); }

}  // namespace stable_op
