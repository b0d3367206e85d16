// Triton's HIP driver module, compiled ahead of time.
//
// Upstream writes the runtime's path into driver.c, and compiles that on the user's host. Here
// the module asks for the path when it is imported.

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <dlfcn.h>

static void* open_chosen_runtime(void) {
  if (PyErr_Occurred()) return NULL;
  PyObject* driver = PyImport_ImportModule("triton.backends.amd.driver");
  PyObject* path = driver ? PyObject_CallMethod(driver, "_get_path_to_hip_runtime_dylib", NULL) : NULL;
  PyObject* bytes = path ? PyUnicode_EncodeFSDefault(path) : NULL;
  void* runtime = bytes ? dlopen(PyBytes_AS_STRING(bytes), RTLD_LAZY | RTLD_LOCAL) : NULL;
  Py_XDECREF(bytes);
  Py_XDECREF(path);
  Py_XDECREF(driver);
  return runtime;
}

#define dlopen(path, mode) open_chosen_runtime()
#undef __HIP_PLATFORM_AMD__  // driver.c defines it too
#include "driver.c"
