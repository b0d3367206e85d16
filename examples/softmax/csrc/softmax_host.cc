#include <algorithm>
#include <cmath>

#include "softmax.h"

namespace gpu_softmax {

void on_host(const float* input, float* output, std::size_t rows, std::size_t columns) {
  for (std::size_t row = 0; row < rows; ++row, input += columns, output += columns) {
    // Subtracting the maximum keeps exp from overflowing.
    const float maximum = *std::max_element(input, input + columns);
    double sum = 0;
    for (std::size_t i = 0; i < columns; ++i) sum += output[i] = std::exp(input[i] - maximum);
    for (std::size_t i = 0; i < columns; ++i) output[i] /= sum;
  }
}

}  // namespace gpu_softmax
