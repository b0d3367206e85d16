# Stands in for torch's own, which needs every library of a whole CUDA toolkit, even for a CPU build.
get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include"
                       "${TORCH_INSTALL_PREFIX}/include/torch/csrc/api/include")
set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI=@STRING_ABI@")
set(TORCH_LIBRARY "${TORCH_INSTALL_PREFIX}/lib/libtorch.so")
set(TORCH_LIBRARIES torch)
set(TORCH_FOUND TRUE)

if(NOT TARGET torch)
  foreach(name torch @LIBRARIES@)
    add_library(${name} SHARED IMPORTED)
    set_target_properties(${name} PROPERTIES
      IMPORTED_LOCATION "${TORCH_INSTALL_PREFIX}/lib/lib${name}.so"
      INTERFACE_COMPILE_FEATURES cxx_std_@CXX_STANDARD@
      INTERFACE_INCLUDE_DIRECTORIES "${TORCH_INCLUDE_DIRS}")
  endforeach()
  set_property(TARGET torch PROPERTY INTERFACE_LINK_LIBRARIES @LIBRARIES@)
  set_property(TARGET torch_cpu PROPERTY INTERFACE_COMPILE_DEFINITIONS
    USE_DISTRIBUTED USE_C10D_GLOO USE_RPC USE_TENSORPIPE)
  add_library(torch_library ALIAS torch)
endif()

# Sets `result` to nvcc's flags for TORCH_CUDA_ARCH_LIST. Projects call it too.
function(torch_cuda_get_nvcc_gencode_flag result)
  if(NOT DEFINED TORCH_CUDA_ARCH_LIST)
    set(TORCH_CUDA_ARCH_LIST "$ENV{TORCH_CUDA_ARCH_LIST}")
  endif()
  string(REGEX MATCHALL "[^ \t;]+" archs "${TORCH_CUDA_ARCH_LIST}")
  set(flags "")
  foreach(arch ${archs})
    # The release's function refuses the numbers of GPUs that are newer than it.
    if(arch MATCHES "^([0-9]+)\\.([0-9][af]?)(\\+PTX)?$")
      set(number "${CMAKE_MATCH_1}${CMAKE_MATCH_2}")
      list(APPEND flags -gencode "arch=compute_${number},code=sm_${number}")
      if(CMAKE_MATCH_3)
        list(APPEND flags -gencode "arch=compute_${number},code=compute_${number}")
      endif()
    else()
      cuda_select_nvcc_arch_flags(named "${arch}")
      list(APPEND flags ${named})
    endif()
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

set(_torch_backend @BACKEND@)
if(_torch_backend MATCHES "^cuda$" AND NOT TARGET torch::cudart)
  # Projects use the variables and macros of FindCUDA, which torch's own package brings along.
  set(CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE INTERNAL "")
  cmake_policy(PUSH)
  if(POLICY CMP0146)
    cmake_policy(SET CMP0146 OLD)
  endif()
  find_package(CUDA REQUIRED)
  cmake_policy(POP)
  # CMake's copy of this module lacks Ada and Hopper, and leaves 8.6 out of Ampere.
  include("${CMAKE_CURRENT_LIST_DIR}/../Caffe2/Modules_CUDA_fix/upstream/FindCUDA/select_compute_arch.cmake")

  enable_language(CUDA)
  if(NOT CMAKE_CUDA_STANDARD)
    set(CMAKE_CUDA_STANDARD ${CMAKE_CXX_STANDARD})
  endif()
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  find_package(CUDAToolkit REQUIRED)

  add_library(torch::cudart INTERFACE IMPORTED)
  target_link_libraries(torch::cudart INTERFACE CUDA::cudart)
  foreach(name cublas cuda cufft curand nvrtc)
    add_library(caffe2::${name} INTERFACE IMPORTED)
  endforeach()
  target_link_libraries(caffe2::cublas INTERFACE CUDA::cublas CUDA::cublasLt)
  target_link_libraries(caffe2::cuda INTERFACE CUDA::cuda_driver)
  target_link_libraries(caffe2::cufft INTERFACE CUDA::cufft)
  target_link_libraries(caffe2::curand INTERFACE CUDA::curand)
  target_link_libraries(caffe2::nvrtc INTERFACE CUDA::nvrtc caffe2::cuda)
  target_link_libraries(c10_cuda INTERFACE c10 torch::cudart)
  target_link_libraries(torch_cuda INTERFACE c10_cuda torch_cpu)
  target_compile_definitions(torch_cuda INTERFACE USE_C10D_NCCL)

  torch_cuda_get_nvcc_gencode_flag(NVCC_FLAGS_EXTRA)
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  list(APPEND CUDA_NVCC_FLAGS -DONNX_NAMESPACE=onnx_c2 ${NVCC_FLAGS_EXTRA}
    --expt-relaxed-constexpr --expt-extended-lambda)
  foreach(flag ${CUDA_NVCC_FLAGS})
    string(APPEND CMAKE_CUDA_FLAGS " ${flag}")
  endforeach()
endif()

if(TARGET torch::cudart)
  set(CAFFE2_USE_CUDA ON)
  set(C10_CUDA_LIBRARY "${TORCH_INSTALL_PREFIX}/lib/libc10_cuda.so")
  set(TORCH_CUDA_LIBRARIES c10_cuda)
  # NVRTC is there only for a project that uses it.
  if(TARGET CUDA::nvrtc)
    list(APPEND TORCH_CUDA_LIBRARIES CUDA::nvrtc)
  endif()
  list(APPEND TORCH_LIBRARIES ${TORCH_CUDA_LIBRARIES})
endif()
