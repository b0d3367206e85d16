"""Write the results of many operators, and their gradients, into the .npz file that is named."""

import sys

import numpy
import torch
from torch import fft, linalg, special
from torch.nn import functional

# Not torch's generator, so that both builds surely get the same inputs.
_random = numpy.random.default_rng(0)


def tensor(*shape):
    return torch.tensor(_random.standard_normal(shape), dtype=torch.float32)


other, images, kernels = tensor(48, 48), tensor(2, 3, 16, 16), tensor(4, 3, 3, 3)
index = torch.tensor(_random.integers(0, 48, 48))


def definite(x):
    return x @ x.T / 48 + torch.eye(48)


def as_images(x):
    return x.reshape(-1)[: images.numel()].reshape(images.shape)


def as_heads(x):
    return x.reshape(2, 3, 24, 16)


OPERATORS = {
    "add": lambda x: x + other,
    "mul": lambda x: x * other,
    "div": lambda x: x / (other.abs() + 1),
    "pow": lambda x: x.abs() ** 1.5,
    "exp": torch.exp,
    "log": lambda x: (x.abs() + 0.1).log(),
    "sin": torch.sin,
    "atan2": lambda x: torch.atan2(x, other),
    "tanh": torch.tanh,
    "erf": torch.erf,
    "sigmoid": torch.sigmoid,
    "lgamma": lambda x: special.gammaln(x.abs() + 1),
    "gelu": functional.gelu,
    "silu": functional.silu,
    "where": lambda x: torch.where(x > 0, x, other),
    "sum": lambda x: x.sum(0),
    "var": lambda x: x.var(1),
    "amax": lambda x: x.amax(1),
    "cumsum": lambda x: x.cumsum(1),
    "logsumexp": lambda x: x.logsumexp(0),
    "softmax": lambda x: x.softmax(1),
    "sort": lambda x: x.sort(1).values,
    "topk": lambda x: x.topk(5).values,
    "median": lambda x: x.median(1).values,
    "index_select": lambda x: x[index],
    "scatter_add": lambda x: other.scatter_add(0, index.expand(48, 48), x),
    "embedding": lambda x: functional.embedding(index, x),
    "matmul": lambda x: x @ other,
    "bmm": lambda x: as_heads(x) @ as_heads(other).mT,
    "einsum": lambda x: torch.einsum("ij,kj->ik", x, other),
    "sparse_mm": lambda x: torch.sparse.mm(other.relu().to_sparse(), x),
    "bfloat16": lambda x: (x.bfloat16() * 2).float(),
    "float16": lambda x: (x.half() * 2).float(),
    "inv": lambda x: linalg.inv(definite(x)),
    "solve": lambda x: linalg.solve(definite(x), other),
    "cholesky": lambda x: linalg.cholesky(definite(x)),
    "slogdet": lambda x: linalg.slogdet(definite(x)).logabsdet,
    "eigvalsh": lambda x: linalg.eigvalsh(definite(x).double()),
    "svdvals": lambda x: linalg.svdvals(x.double()),
    "rfft": lambda x: torch.view_as_real(fft.rfft(x)),
    "ifft2": lambda x: torch.view_as_real(fft.ifft2(x)),
    "conv2d": lambda x: functional.conv2d(as_images(x), kernels, padding=1),
    "conv_transpose2d": lambda x: functional.conv_transpose2d(as_images(x), kernels[:3], stride=2),
    "max_pool2d": lambda x: functional.max_pool2d(as_images(x), 2),
    "avg_pool2d": lambda x: functional.avg_pool2d(as_images(x), 3),
    "interpolate": lambda x: functional.interpolate(as_images(x), (9, 21), mode="bilinear"),
    "batch_norm": lambda x: functional.batch_norm(as_images(x), None, None, training=True),
    "layer_norm": lambda x: functional.layer_norm(x, [48]),
    "attention": lambda x: functional.scaled_dot_product_attention(*[as_heads(x)] * 3),
    "cross_entropy": lambda x: functional.cross_entropy(x, index),
}

results = {}
for name, operator in OPERATORS.items():
    x = tensor(48, 48).requires_grad_()
    y = operator(x)
    y.backward(tensor(*y.shape).to(y.dtype))
    results |= {name: y.detach().numpy(), f"{name}.grad": x.grad.numpy()}
numpy.savez(sys.argv[1], **results)
