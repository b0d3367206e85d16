import jax
import mpi4jax
from mpi4py import MPI

total = jax.jit(lambda values: mpi4jax.allreduce(values, op=MPI.SUM))(jax.numpy.arange(3.0))
assert total.tolist() == [0.0, 1.0, 2.0]
assert mpi4jax.has_cuda_support()
