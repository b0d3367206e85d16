"""gpuwheel's public rules. docs/reference/rules.md describes them."""

load("//rules:gpu_library.bzl", _gpu_library = "gpu_library")
load("//rules:gpu_wheel.bzl", _gpu_wheel = "gpu_wheel")
load("//rules:py_extension.bzl", _py_extension = "py_extension")
load("//rules:repacked_wheel.bzl", _repacked_wheel = "repacked_wheel")
load("//rules:source_wheel.bzl", _source_wheel = "source_wheel")
load("//rules:wheel_bundle.bzl", _wheel_bundle = "wheel_bundle")

gpu_library = _gpu_library
gpu_wheel = _gpu_wheel
py_extension = _py_extension
repacked_wheel = _repacked_wheel
source_wheel = _source_wheel
wheel_bundle = _wheel_bundle
