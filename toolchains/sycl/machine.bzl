"""The SDK as a project's own build expects it."""

visibility("private")

def sycl_machine(_ctx):
    return None
