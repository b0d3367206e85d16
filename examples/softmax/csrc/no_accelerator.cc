#include <stdexcept>

#include "softmax.h"

namespace gpu_softmax {

const char* backend() { return "cpu"; }

void on_accelerator(const float*, float*, std::size_t, std::size_t) {
  throw std::runtime_error(
      "no accelerator: this is the cpu build of gpu-softmax, which has no device code");
}

}  // namespace gpu_softmax
