#include "rms_norm.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

ffi::Error rms_norm(CUstream_st* stream, ffi::Buffer<ffi::F32> input,
                    ffi::ResultBuffer<ffi::F32> output, float epsilon) {
  if (input.dimensions().size() == 0) return ffi::Error::InvalidArgument("it needs an axis");
  if (input.element_count() == 0) return ffi::Error::Success();
  const int64_t columns = input.dimensions().back();
  const char* failure = xla_op::launch_rms_norm(stream, input.typed_data(), output->typed_data(),
                                                input.element_count() / columns, columns, epsilon);
  return failure ? ffi::Error::Internal(failure) : ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(rms_norm_cuda, rms_norm,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<CUstream_st*>>()
                                  .Arg<ffi::Buffer<ffi::F32>>()
                                  .Ret<ffi::Buffer<ffi::F32>>()
                                  .Attr<float>("epsilon"));
