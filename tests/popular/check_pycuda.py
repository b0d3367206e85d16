"""It computes only on a GPU."""

import pycuda.driver

assert pycuda.driver.get_version()[:2] == (13, 0)
