#include <Python.h>

#include "xla/ffi/api/c_api.h"

XLA_FFI_Handler rms_norm_cpu, rms_norm_cuda;

static int add_handler(PyObject* module, const char* platform, XLA_FFI_Handler* handler) {
  PyObject* capsule = PyCapsule_New((void*)handler, NULL, NULL);
  const int result = PyModule_AddObjectRef(module, platform, capsule);
  Py_XDECREF(capsule);
  return result;
}

static int add_handlers(PyObject* module) {
#ifdef WITH_CUDA
  if (add_handler(module, "CUDA", rms_norm_cuda) < 0) return -1;
#endif
  return add_handler(module, "cpu", rms_norm_cpu);
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void*)add_handlers}, {0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
