import os
import sys

import numpy
import pyopencl
import pyopencl.array

# Intel's runtime for the CPU finds its own libraries only so.
if "OCL_ICD_VENDORS" not in os.environ:
    folder = f"{sys.prefix}/lib"
    os.environ |= {"LD_LIBRARY_PATH": folder, "OCL_ICD_VENDORS": f"{folder}/libintelocl.so"}
    os.execv(sys.executable, [sys.executable, __file__])

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
values = pyopencl.array.to_device(queue, numpy.arange(4, dtype=numpy.float32))
assert (2 * values).get().tolist() == [0.0, 2.0, 4.0, 6.0]
