// Included first in every HIP source. The finishing step checks the wheel's label against it.
#ifndef __HIP_DEVICE_COMPILE__

#include <hip/hip_version.h>

#define GPUWHEEL_TEXT_(value) #value
#define GPUWHEEL_TEXT(value) GPUWHEEL_TEXT_(value)

__asm__(".ident \"gpuwheel-sdk rocm " GPUWHEEL_TEXT(HIP_VERSION_MAJOR) "." GPUWHEEL_TEXT(
    HIP_VERSION_MINOR) "\"");

#endif
