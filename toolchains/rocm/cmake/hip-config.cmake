# HIP's CMake package, for every ROCm SDK. AMD's own needs the whole runtime to be installed.
get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(HIP_COMPILER clang)
set(HIP_PLATFORM amd)
set(HIP_RUNTIME rocclr)
set(HIP_CLANG_ROOT "${HIP_PACKAGE_PREFIX_DIR}/llvm")
set(HIP_ROOT_DIR "${HIP_PACKAGE_PREFIX_DIR}")
set(ROCM_PATH "${HIP_PACKAGE_PREFIX_DIR}")
foreach(name hip HIP)
  set(${name}_BIN_INSTALL_DIR "${ROCM_PATH}/bin")
  set(${name}_HIPCC_EXECUTABLE "${ROCM_PATH}/bin/hipcc")
  set(${name}_HIPCONFIG_EXECUTABLE "${ROCM_PATH}/bin/hipconfig")
  set(${name}_INCLUDE_DIR "${ROCM_PATH}/include")
  set(${name}_INCLUDE_DIRS "${ROCM_PATH}/include")
  set(${name}_LIB_INSTALL_DIR "${ROCM_PATH}/lib")
  set(${name}_LIBRARIES hip::host hip::device)
  set(${name}_LIBRARY hip::host hip::device)
endforeach()

# AMD's takes the host's GPUs by default, and these stand for them.
if(NOT GPU_TARGETS AND AMDGPU_TARGETS)
  set(GPU_TARGETS "${AMDGPU_TARGETS}")
elseif(NOT GPU_TARGETS)
  set(GPU_TARGETS "$ENV{GPU_TARGETS}" CACHE STRING "AMD GPU targets to compile for")
endif()

if(NOT TARGET hip::amdhip64)
  add_library(hip::amdhip64 SHARED IMPORTED)
  set_target_properties(hip::amdhip64 PROPERTIES
    IMPORTED_LOCATION "${ROCM_PATH}/lib/libamdhip64.so"
    INTERFACE_INCLUDE_DIRECTORIES "${ROCM_PATH}/include")

  add_library(hip::host INTERFACE IMPORTED)
  target_compile_definitions(hip::host INTERFACE __HIP_PLATFORM_AMD__=1)
  target_link_libraries(hip::host INTERFACE hip::amdhip64)

  # It makes HIP of a target's C++, for which the C++ compiler must be hipcc or amdclang++.
  add_library(hip::device INTERFACE IMPORTED)
  list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE _hip_archs)
  target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-xhip;${_hip_archs}>")
  target_link_options(hip::device INTERFACE "$<$<LINK_LANGUAGE:CXX>:--hip-link;${_hip_archs}>")
  target_link_libraries(hip::device INTERFACE hip::host)
endif()
