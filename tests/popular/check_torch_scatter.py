import torch
from torch_scatter import scatter_max

values, places = scatter_max(torch.tensor([1.0, 5.0, 2.0, 7.0]), torch.tensor([0, 0, 1, 1]))
assert (values.tolist(), places.tolist()) == ([5.0, 7.0], [1, 3])
