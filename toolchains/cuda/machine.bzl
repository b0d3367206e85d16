"""The SDK as a project's own build expects it."""

visibility("private")

def cuda_machine(_ctx):
    return None
