"""Train a small network to tell which half of an image is brighter, and print its losses."""

import io

import torch
from torch import nn

torch.manual_seed(0)
images = torch.randn(256, 1, 8, 8)
labels = (images[..., :4].mean((1, 2, 3)) > images[..., 4:].mean((1, 2, 3))).long()
# A worker hands its batches over in shared memory.
batches = torch.utils.data.DataLoader(list(zip(images, labels, strict=True)), 64, num_workers=1)
model = nn.Sequential(
    nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 6 * 6, 2)
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
losses = []
for _ in range(10):
    for batch, wanted in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), wanted)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
assert losses[-1] < losses[0] / 4, losses

saved = io.BytesIO()
torch.jit.save(torch.jit.script(model.eval()), saved)
saved.seek(0)
torch.testing.assert_close(torch.jit.load(saved)(images), model(images))
print(f"from {losses[0]:.2f} to {losses[-1]:.2f} in {len(losses)} steps")
