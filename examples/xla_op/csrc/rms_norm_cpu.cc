#include <cmath>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

ffi::Error rms_norm(ffi::Buffer<ffi::F32> input, ffi::ResultBuffer<ffi::F32> output,
                    float epsilon) {
  if (input.dimensions().size() == 0) return ffi::Error::InvalidArgument("it needs an axis");
  const size_t columns = input.dimensions().back();
  for (size_t start = 0; start < input.element_count(); start += columns) {
    const float* from = input.typed_data() + start;
    float* to = output->typed_data() + start;
    double squares = 0;
    for (size_t i = 0; i < columns; ++i) squares += double{from[i]} * from[i];
    const double scale = 1 / std::sqrt(squares / columns + epsilon);
    for (size_t i = 0; i < columns; ++i) to[i] = from[i] * scale;
  }
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    rms_norm_cpu, rms_norm,
    ffi::Ffi::Bind().Arg<ffi::Buffer<ffi::F32>>().Ret<ffi::Buffer<ffi::F32>>().Attr<float>(
        "epsilon"));
