#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>

#include "softmax.h"

namespace gpu_softmax {
namespace {

constexpr std::size_t kThreads = 64;
constexpr std::size_t kMaxGroups = 65535;

sycl::queue open_queue() {
  try {
    return sycl::queue(sycl::default_selector_v);
  } catch (const sycl::exception& error) {
    throw std::runtime_error(std::string("no usable sycl device: ") + error.what());
  }
}

}  // namespace

const char* backend() { return "sycl"; }

void on_accelerator(const float* input, float* output, std::size_t rows, std::size_t columns) {
  // Never destroyed, since the runtime may be unloaded first when Python exits.
  static sycl::queue& queue = *new sycl::queue(open_queue());
  if (rows == 0) return;
  std::copy_n(input, rows * columns, output);
  // The buffer copies the result back to `output` when it goes out of scope.
  sycl::buffer<float> buffer(output, rows * columns);
  const std::size_t groups = std::min(rows, kMaxGroups);
  queue.submit([&](sycl::handler& handler) {
    sycl::accessor data(buffer, handler, sycl::read_write);
    // One work-group works on one row at a time, in place.
    handler.parallel_for(sycl::nd_range<1>(groups * kThreads, kThreads), [=](sycl::nd_item<1> item) {
      for (std::size_t row = item.get_group(0); row < rows; row += groups) {
        const std::size_t first = row * columns + item.get_local_id(0), end = (row + 1) * columns;
        float maximum = -INFINITY;
        for (std::size_t i = first; i < end; i += kThreads) maximum = sycl::fmax(maximum, data[i]);
        maximum = sycl::reduce_over_group(item.get_group(), maximum, sycl::maximum<float>());
        float sum = 0;
        for (std::size_t i = first; i < end; i += kThreads) {
          data[i] = sycl::exp(data[i] - maximum);
          sum += data[i];
        }
        sum = sycl::reduce_over_group(item.get_group(), sum, sycl::plus<float>());
        for (std::size_t i = first; i < end; i += kThreads) data[i] /= sum;
      }
    });
  });
  queue.wait_and_throw();
}

}  // namespace gpu_softmax
