"""It needs NVIDIA's driver to load."""

import pycuda.driver

assert pycuda.driver.get_version()[:2] == (13, 0)
