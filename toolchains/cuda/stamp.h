// Included first in every CUDA source.
#ifndef __CUDA_ARCH__

#define GPUWHEEL_TEXT_(value) #value
#define GPUWHEEL_TEXT(value) GPUWHEEL_TEXT_(value)

// The finishing step checks the wheel's label against this.
__asm__(".ident \"gpuwheel-sdk cuda " GPUWHEEL_TEXT(__CUDACC_VER_MAJOR__) "." GPUWHEEL_TEXT(
    __CUDACC_VER_MINOR__) "\"");

#endif

// nvcc puts its process id into the module id of a file that has no external definition.
#ifdef GPUWHEEL_OBJECT_ID
// It is declared first, since a project may compile with -Wmissing-declarations and -Werror.
__attribute__((visibility("hidden"))) void GPUWHEEL_OBJECT_ID();
void GPUWHEEL_OBJECT_ID() {}
#endif
