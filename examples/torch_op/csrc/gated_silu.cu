#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "gated_silu.h"

namespace torch_op {
namespace {

constexpr int kThreads = 256;

template <typename T>
__global__ void kernel(const T* gate, const T* value, T* out, int64_t size) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < size) out[i] = gated_silu(gate[i], value[i]);
}

at::Tensor on_cuda(const at::Tensor& gate, const at::Tensor& value) {
  check_inputs(gate, value);
  const c10::cuda::CUDAGuard guard(gate.device());
  const at::Tensor gates = gate.contiguous(), values = value.contiguous();
  at::Tensor result = at::empty(gate.sizes(), gate.options());
  const int64_t size = result.numel();
  if (size == 0) return result;
  AT_DISPATCH_FLOATING_TYPES(gate.scalar_type(), "gated_silu", [&] {
    kernel<<<(size + kThreads - 1) / kThreads, kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(
        gates.const_data_ptr<scalar_t>(), values.const_data_ptr<scalar_t>(),
        result.mutable_data_ptr<scalar_t>(), size);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(torch_op, CUDA, library) { library.impl("gated_silu", &on_cuda); }

}  // namespace torch_op
