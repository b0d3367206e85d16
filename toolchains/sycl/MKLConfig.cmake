# oneMKL's CMake package, for its SYCL interface. Intel's own needs every library of oneMKL, and TBB.
get_filename_component(MKL_ROOT "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT EXISTS "${MKL_ROOT}/lib/libmkl_core.so")
  set(MKL_FOUND FALSE)
  set(MKL_NOT_FOUND_MESSAGE "this build has no @gpuwheel//:onemkl")
  return()
endif()
set(MKL_INCLUDE "${MKL_ROOT}/include")

if(NOT TARGET MKL::MKL)
  add_library(MKL::MKL INTERFACE IMPORTED)
  target_compile_definitions(MKL::MKL INTERFACE MKL_ILP64)
  target_include_directories(MKL::MKL INTERFACE "${MKL_INCLUDE}")
  # The SYCL libraries call these, and do not say so.
  target_link_libraries(MKL::MKL INTERFACE "-Wl,--push-state,--no-as-needed"
    "${MKL_ROOT}/lib/libmkl_intel_ilp64.so" "${MKL_ROOT}/lib/libmkl_sequential.so"
    "${MKL_ROOT}/lib/libmkl_core.so" "-Wl,--pop-state")

  add_library(MKL::MKL_SYCL INTERFACE IMPORTED)
  foreach(domain BLAS DFT LAPACK RNG SPARSE)
    string(TOLOWER ${domain} name)
    add_library(MKL::MKL_SYCL::${domain} INTERFACE IMPORTED)
    target_compile_options(MKL::MKL_SYCL::${domain} INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fsycl>")
    target_link_options(MKL::MKL_SYCL::${domain} INTERFACE -fsycl)
    target_link_libraries(MKL::MKL_SYCL::${domain} INTERFACE
      "${MKL_ROOT}/lib/libmkl_sycl_${name}.so" MKL::MKL)
    target_link_libraries(MKL::MKL_SYCL INTERFACE MKL::MKL_SYCL::${domain})
  endforeach()
  add_library(MKL::MKL_DPCPP ALIAS MKL::MKL_SYCL)
endif()
