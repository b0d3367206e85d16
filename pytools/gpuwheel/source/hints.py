"""Suggest a fix for a project's failed build."""

import re

_NETWORK = (
    r"name resolution|Name or service not known|Network is unreachable|resolve host|URLError"
    r"|ConnectionError|ProxyError|HTTP Error 404|No matching distribution|find git for clone"
    r"|remote helper 'https?'"
)
#: What the output may show -> the mend.
_HINTS = {
    _NETWORK: "It wants the network, which builds do not have. Put what it downloads into the "
    "project or its `build-requires`, or turn the download off through `env`.",
    r"that gpuwheel gives to builds|No module named 'torch\.": "A build gets torch's headers, "
    "cpp_extension and facts about the platform, and cannot compute with torch.",
    r"(CUDA|ROCM)_HOME environment variable is not set": "It needs a GPU SDK that this config "
    "lacks. Choose another with --config.",
    "No module named": "Add the package that has this module to `build-requires`.",
    r"(fatal error: .*|\]: .*|: '[\w.+-]+'): No such file|command not found|Could NOT find"
    r"|No such file or directory: '[\w.+-]+'": "If it lacks a program or a library, add that "
    "package of conda-forge to `conda`.",
}


def hint_for(output: str) -> str:
    """Return the fix for the failure that the output shows, or nothing."""
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, output)), "")
