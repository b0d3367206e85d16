# Builds the examples. Set the variable DEBIAN_MIRROR, which ROCm needs on Ubuntu. For a remote
# cache, set the variable REMOTE_CACHE and the two secrets.
name: examples

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  softmax:
    uses: ./.github/workflows/wheels.yml
    with:
      gpuwheel: .
      path: examples/softmax
      configs: cpu,cu124,rocm6.1,xpu
      python: "3.10,3.11,3.12"
      debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      remote-cache: ${{ vars.REMOTE_CACHE }}
    secrets:
      remote-read-headers: ${{ secrets.REMOTE_READ_HEADERS }}
      remote-write-headers: ${{ secrets.REMOTE_WRITE_HEADERS }}

  xla-op:
    uses: ./.github/workflows/wheels.yml
    with:
      gpuwheel: .
      path: examples/xla_op
      configs: cpu,cu124

  stable-op:
    uses: ./.github/workflows/wheels.yml
    with:
      gpuwheel: .
      path: examples/stable_op
      configs: cu130
      torch: "2.11"
      platforms: x86_64,aarch64

  torch-op:
    uses: ./.github/workflows/wheels.yml
    with:
      gpuwheel: .
      path: examples/torch_op
      configs: cu121,cu124
      python: "3.10,3.11,3.12"
      torch: "2.4.0,2.5.0"
      arguments: --manylinux=2014
      remote-cache: ${{ vars.REMOTE_CACHE }}
    secrets:
      remote-read-headers: ${{ secrets.REMOTE_READ_HEADERS }}
      remote-write-headers: ${{ secrets.REMOTE_WRITE_HEADERS }}
