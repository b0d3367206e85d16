// Included first in every SYCL source. The finishing step checks the wheel's label against it.
#ifndef __SYCL_DEVICE_ONLY__

#define GPUWHEEL_TEXT_(value) #value
#define GPUWHEEL_TEXT(value) GPUWHEEL_TEXT_(value)

// The version reads like 20250302, for 2025.3.2.
__asm__(".ident \"gpuwheel-sdk sycl " GPUWHEEL_TEXT(__INTEL_LLVM_COMPILER) "\"");

#endif
