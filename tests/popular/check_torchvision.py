import torch
from torchvision import io, ops

boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]])
assert ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist() == [0, 2]
image = torch.arange(48, dtype=torch.uint8).reshape(3, 4, 4)
assert torch.equal(io.decode_png(io.encode_png(image)), image)
