#include "swish.h"

namespace stable_op {
namespace {

Tensor on_cpu(const Tensor& x, double beta) {
  const Tensor input = contiguous_floats(x), result = torch::stable::empty_like(input);
  const float* in = input.const_data_ptr<float>();
  float* out = result.mutable_data_ptr<float>();
  for (int64_t i = 0, size = input.numel(); i < size; ++i) out[i] = swish(in[i], beta);
  return result;
}

}  // namespace

STABLE_TORCH_LIBRARY(stable_op, library) { library.def("swish(Tensor x, float beta) -> Tensor"); }

STABLE_TORCH_LIBRARY_IMPL(stable_op, CPU, library) { library.impl("swish", TORCH_BOX(&on_cpu)); }

}  // namespace stable_op
