#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/xpu/XPUStream.h>
#include <torch/library.h>

#include <sycl/sycl.hpp>

#include "gated_silu.h"

namespace torch_op {

// torch's SyclExtension takes only a kernel whose type has a name that is visible outside.
template <typename T>
struct Kernel {
  const T *gate, *value;
  T* out;
  void operator()(sycl::id<1> i) const { out[i] = gated_silu(gate[i], value[i]); }
};

namespace {

at::Tensor on_xpu(const at::Tensor& gate, const at::Tensor& value) {
  check_inputs(gate, value);
  const c10::DeviceGuard guard(gate.device());
  const at::Tensor gates = gate.contiguous(), values = value.contiguous();
  at::Tensor result = at::empty(gate.sizes(), gate.options());
  if (result.numel() == 0) return result;
  AT_DISPATCH_FLOATING_TYPES(gate.scalar_type(), "gated_silu", [&] {
    const Kernel<scalar_t> kernel{gates.const_data_ptr<scalar_t>(),
                                  values.const_data_ptr<scalar_t>(),
                                  result.mutable_data_ptr<scalar_t>()};
    c10::xpu::getCurrentXPUStream().queue().parallel_for(sycl::range<1>(result.numel()), kernel);
  });
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(torch_op, XPU, library) { library.impl("gated_silu", &on_xpu); }

}  // namespace torch_op
