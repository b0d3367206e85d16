#include "gated_silu.h"

#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

namespace torch_op {
namespace {

at::Tensor on_cpu(const at::Tensor& gate, const at::Tensor& value) {
  check_inputs(gate, value);
  const at::Tensor gates = gate.contiguous(), values = value.contiguous();
  at::Tensor result = at::empty(gate.sizes(), gate.options());
  AT_DISPATCH_FLOATING_TYPES(gate.scalar_type(), "gated_silu", [&] {
    const scalar_t *g = gates.const_data_ptr<scalar_t>(), *v = values.const_data_ptr<scalar_t>();
    scalar_t* out = result.mutable_data_ptr<scalar_t>();
    for (int64_t i = 0, size = result.numel(); i < size; ++i) out[i] = gated_silu(g[i], v[i]);
  });
  return result;
}

}  // namespace

TORCH_LIBRARY(torch_op, library) { library.def("gated_silu(Tensor gate, Tensor value) -> Tensor"); }

TORCH_LIBRARY_IMPL(torch_op, CPU, library) { library.impl("gated_silu", &on_cpu); }

}  // namespace torch_op
