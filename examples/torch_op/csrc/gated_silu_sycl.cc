#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/xpu/XPUStream.h>
#include <torch/library.h>

#include <sycl/sycl.hpp>

#include "gated_silu.h"

namespace torch_op {
namespace {

template <typename T>
void launch(sycl::queue& queue, const T* gate, const T* value, T* out, size_t size) {
  queue.parallel_for(sycl::range<1>(size),
                     [=](sycl::id<1> i) { out[i] = gated_silu(gate[i], value[i]); });
}

at::Tensor on_xpu(const at::Tensor& gate, const at::Tensor& value) {
  check_inputs(gate, value);
  const c10::DeviceGuard guard(gate.device());
  const at::Tensor gates = gate.contiguous(), values = value.contiguous();
  at::Tensor result = at::empty(gate.sizes(), gate.options());
  if (result.numel() == 0) return result;
  AT_DISPATCH_FLOATING_TYPES(gate.scalar_type(), "gated_silu", [&] {
    launch(c10::xpu::getCurrentXPUStream().queue(), gates.const_data_ptr<scalar_t>(),
           values.const_data_ptr<scalar_t>(), result.mutable_data_ptr<scalar_t>(), result.numel());
  });
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(torch_op, XPU, library) { library.impl("gated_silu", &on_xpu); }

}  // namespace torch_op
