#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/util/Exception.h>

#include <cmath>

namespace stable_op {

using torch::stable::Tensor;

C10_HOST_DEVICE inline float swish(float x, float beta) { return x / (1 + std::exp(-beta * x)); }

inline Tensor contiguous_floats(const Tensor& x) {
  STD_TORCH_CHECK(x.scalar_type() == torch::headeronly::ScalarType::Float, "swish takes float32");
  return torch::stable::contiguous(x);
}

}  // namespace stable_op
