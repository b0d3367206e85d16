import torch
from torch_sparse import SparseTensor

dense = torch.tensor([[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]])
other = torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
assert (SparseTensor.from_dense(dense) @ other).tolist() == [[11.0, 14.0], [9.0, 12.0]]
