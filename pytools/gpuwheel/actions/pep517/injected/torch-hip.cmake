# What find_package(Torch) sets up for a ROCm build of torch.
find_package(hip REQUIRED CONFIG)
set(PYTORCH_FOUND_HIP TRUE)
set(HIP_FOUND TRUE)
set(HIP_VERSION ${hip_VERSION})
set(HIP_VERSION_MAJOR ${hip_VERSION_MAJOR})
set(HIP_VERSION_MINOR ${hip_VERSION_MINOR})
math(EXPR TORCH_HIP_VERSION "${HIP_VERSION_MAJOR} * 100 + ${HIP_VERSION_MINOR}")
set(ROCM_VERSION_DEV_MAJOR ${HIP_VERSION_MAJOR})
set(ROCM_VERSION_DEV_MINOR ${HIP_VERSION_MINOR})
set(ROCM_VERSION_DEV_PATCH 0)
set(ROCM_VERSION_DEV ${HIP_VERSION_MAJOR}.${HIP_VERSION_MINOR}.0)
math(EXPR ROCM_VERSION_DEV_INT "${TORCH_HIP_VERSION} * 100")
set(ROCM_INCLUDE_DIRS "${ROCM_PATH}/include")
string(REPLACE " " ";" PYTORCH_ROCM_ARCH "$ENV{PYTORCH_ROCM_ARCH}")

# torch's own requires them all, and a build has those that the project mentions.
foreach(name hipblas hipblaslt hipcub hipfft hiprand hiprtc hipsolver hipsparse miopen rccl rocblas
        rocprim rocthrust)
  find_package(${name} QUIET CONFIG)
endforeach()

get_target_property(_torch_is_set_up c10_hip INTERFACE_LINK_LIBRARIES)
if(NOT _torch_is_set_up)
  target_link_libraries(c10_hip INTERFACE c10 hip::host)
  target_link_libraries(torch_hip INTERFACE c10_hip torch_cpu)
  foreach(name MIOpen hip::hipfft hip::hiprand hiprtc::hiprtc roc::hipblas roc::hipblaslt
          roc::hipsolver roc::hipsparse)
    target_link_libraries(torch_hip INTERFACE $<TARGET_NAME_IF_EXISTS:${name}>)
  endforeach()
  # Unlike cpp_extension, torch's targets give the device compiler's macros to host code too.
  target_compile_definitions(torch_hip INTERFACE @DEFINES@ CAFFE2_USE_MIOPEN USE_C10D_NCCL
    THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_HIP TORCH_HIP_VERSION=${TORCH_HIP_VERSION})
endif()
