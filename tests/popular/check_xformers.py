import torch
import xformers

assert xformers._has_cpp_library
left = torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
mask = torch.eye(2).unsqueeze(0).to_sparse()
product = torch.ops.xformers.matmul_with_mask(left, left, mask)
assert product.to_dense().tolist() == [[[7.0, 0.0], [0.0, 22.0]]]
