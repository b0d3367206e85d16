"""The SDK as a project's own build expects it."""

visibility("private")

def rocm_machine(_ctx, _driver):
    return None
