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
  set_property(TARGET torch PROPERTY INTERFACE_COMPILE_OPTIONS "${TORCH_CXX_FLAGS}")
  add_library(torch_library ALIAS torch)
endif()
