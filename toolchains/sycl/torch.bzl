"""The one header that an XPU build of torch has beyond its CUDA build."""

visibility("//toolchains/...")

_PATH = "c10/xpu/impl/xpu_cmake_macros.h"

# torch's own build gets this macro as a flag, and the layout of its device properties depends on it.
_TEXT = """\
#pragma once
#define C10_XPU_BUILD_SHARED_LIBS
#ifndef SYCL_COMPILER_VERSION
#define SYCL_COMPILER_VERSION {}
#endif
"""

def sycl_torch_headers(ctx, config, folder):
    header = ctx.actions.declare_file(folder + "/" + _PATH)
    ctx.actions.write(header, _TEXT.format(config.torch_reports["xpu"]))
    return struct(file = header, includes = [], path = _PATH)
