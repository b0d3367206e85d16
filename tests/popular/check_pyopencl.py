import os
import sys

import numpy
import pyopencl
import pyopencl.array

os.environ["OCL_ICD_VENDORS"] = f"{sys.prefix}/lib/libintelocl.so"
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
values = pyopencl.array.to_device(queue, numpy.arange(4, dtype=numpy.float32))
assert (2 * values).get().tolist() == [0.0, 2.0, 4.0, 6.0]
