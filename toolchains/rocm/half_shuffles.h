// Included in every HIP source. CUDA code calls __shfl_down and its relatives with torch's Half,
// which since ROCm 5.6 converts equally well to two of HIP's overloads. These take it as it is.
#pragma once
#if defined(__HIP__) && __cplusplus >= 201103L

namespace c10 {
struct Half;
}

template <typename T>
struct gpuwheel_half_bits {};

// As an argument, it lets the call find HIP's overloads, which are declared later.
template <>
struct gpuwheel_half_bits<c10::Half> {
  using Half = c10::Half;
  int bits;
  __attribute__((device)) operator int() const { return bits; }
};

#define GPUWHEEL_HALF_SHUFFLE(name)                                                          \
  template <typename T, typename... Rest>                                                    \
  __attribute__((device)) typename gpuwheel_half_bits<T>::Half name(T value, Rest... rest) { \
    value.x = static_cast<unsigned short>(name(gpuwheel_half_bits<T>{value.x}, rest...));    \
    return value;                                                                            \
  }

GPUWHEEL_HALF_SHUFFLE(__shfl)
GPUWHEEL_HALF_SHUFFLE(__shfl_down)
GPUWHEEL_HALF_SHUFFLE(__shfl_up)
GPUWHEEL_HALF_SHUFFLE(__shfl_xor)

#undef GPUWHEEL_HALF_SHUFFLE

// CUDA code also wraps the _sync forms for Half, with a 32-bit mask that HIP refuses even in a
// function that is never called. These refuse it only where it is compiled into a kernel.
#include <hip/hip_version.h>
#if HIP_VERSION_MAJOR >= 7 ? !defined(HIP_DISABLE_WARP_SYNC_BUILTINS) \
                           : HIP_VERSION >= 60200000 && defined(HIP_ENABLE_WARP_SYNC_BUILTINS)
struct __half;

template <>
struct gpuwheel_half_bits<__half> {
  using HipHalf = __half;
};

#define GPUWHEEL_SHORT_MASK(name, Lane)                                              \
  template <typename T>                                                              \
  __attribute__((device, error("HIP takes a mask of 64 bits")))                      \
  typename gpuwheel_half_bits<T>::HipHalf(name)(unsigned mask, T value, Lane lane, int width = 0);

GPUWHEEL_SHORT_MASK(__shfl_sync, int)
GPUWHEEL_SHORT_MASK(__shfl_down_sync, unsigned)
GPUWHEEL_SHORT_MASK(__shfl_up_sync, unsigned)
GPUWHEEL_SHORT_MASK(__shfl_xor_sync, int)

#undef GPUWHEEL_SHORT_MASK
#endif
#endif
