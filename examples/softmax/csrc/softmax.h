#pragma once

#include <cstddef>

namespace gpu_softmax {

// Both read and write `rows` rows of `columns` floats in host memory.
void on_host(const float* input, float* output, std::size_t rows, std::size_t columns);

// Throws std::runtime_error if there is no device.
void on_accelerator(const float* input, float* output, std::size_t rows, std::size_t columns);

const char* backend();

}  // namespace gpu_softmax
