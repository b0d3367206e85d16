#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <vector>

#include "softmax.h"

namespace py = pybind11;

namespace {

using Array = py::array_t<float, py::array::c_style>;

Array softmax(const Array& input, bool on_accelerator) {
  Array output(std::vector<py::ssize_t>(input.shape(), input.shape() + input.ndim()));
  const std::size_t columns = input.shape(input.ndim() - 1);
  const std::size_t rows = columns ? input.size() / columns : 0;
  const auto run = on_accelerator ? gpu_softmax::on_accelerator : gpu_softmax::on_host;
  const float* from = input.data();
  float* to = output.mutable_data();
  {
    py::gil_scoped_release released;
    run(from, to, rows, columns);
  }
  return output;
}

}  // namespace

PYBIND11_MODULE(_native, module, py::mod_gil_not_used()) {
  module.attr("BACKEND") = gpu_softmax::backend();
  module.def("softmax", &softmax);
}
