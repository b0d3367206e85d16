#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>

namespace torch_op {

template <typename T>
C10_HOST_DEVICE T gated_silu(T gate, T value) {
  return gate / (T(1) + std::exp(-gate)) * value;
}

inline void check_inputs(const at::Tensor& gate, const at::Tensor& value) {
  TORCH_CHECK(gate.sizes() == value.sizes(), "gate has shape ", gate.sizes(), " and value has ",
              value.sizes());
  TORCH_CHECK(gate.dtype() == value.dtype(), "gate and value must have one dtype");
  TORCH_CHECK(gate.device() == value.device(), "gate and value must be on one device");
}

}  // namespace torch_op
