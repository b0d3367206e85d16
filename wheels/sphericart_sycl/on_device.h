#pragma once

#include <cstddef>

// Runs sphericart's SYCL kernels on arrays in host memory. T is float or double.
template <typename T>
void compute_on_device(std::size_t l_max, const T* xyz, std::size_t samples, T* values, T* gradients);
