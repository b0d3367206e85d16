#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "on_device.h"
#include "sphericart.hpp"

namespace py = pybind11;

namespace {

template <typename T>
using Array = py::array_t<T, py::array::c_style>;

// __init__.py has checked the shapes.
template <typename T>
void compute(std::size_t l_max, Array<T> xyz, Array<T> values, Array<T> gradients, bool on_device) {
  if (on_device) {
    compute_on_device(l_max, xyz.data(), xyz.shape(0), values.mutable_data(), gradients.mutable_data());
  } else {
    sphericart::SphericalHarmonics<T>(l_max).compute_array_with_gradients(
        xyz.data(), xyz.size(), values.mutable_data(), values.size(), gradients.mutable_data(),
        gradients.size());
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.def("compute", &compute<float>);
  module.def("compute", &compute<double>);
}
