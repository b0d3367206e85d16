"""Find the names of Python's API in the text of a source or header.

Macros, inline functions and struct layouts leave no symbol in an object, so only the text shows
them. A wrong "yes" costs a compile and a wrong "no" breaks a wheel, so any doubt counts as a use.
"""

import re
import string
from collections.abc import Collection, Iterable
from pathlib import Path

from gpuwheel.actions.compile.c_text import joined_lines, live_code

_API = re.compile(
    rb"""Py(?!Torch)[A-Z_]\w* | _Py\w* | _?PY_\w* | PYTHON_(API|ABI)_\w+
    | Py | PY  # A macro can paste a name from these.
    | _(|type|heaptype|long|odict|dictkeys)object | _pycontext\w*object
    | _(frame|frozen|inittab|is|traceback|ts|err_stackitem|dictvalues)
    | ob_(base|digit|fval|item|refcnt|size|sval|type)
    | pybind11\w* | PYBIND11_\w* | nanobind | NB_MODULE
    | THC?P[A-Z_]\w* | (END_)?HANDLE_TH_ERRORS\w* | IS_PYTHON_3_\w*
    """,
    re.VERBOSE,
)
# `py` and `python` are also ordinary names, so they count only as namespaces.
_NAMESPACES = {b"py", b"python"}
_NAME = re.compile(
    rb"""(?P<namespace>\b(py|python)\s*::
    | \bnamespace\s+(\w+\s*=\s*)?(\w*\s*::\s*)?(py|python)\b(?=\s*;))
    | \w+
    """,
    re.VERBOSE,
)
_USUAL_ALIAS = re.compile(rb"\bnamespace\s+py\s*=\s*(::\s*)?pybind11\s*;")
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))

# Also those that pyconfig.h leaves undefined, in a comment: another Python may define them.
_DEFINE = re.compile(rb"^(?:[ \t]*#[ \t]*define|/\* #undef)[ \t]+(\w+)", re.MULTILINE)
# Python's headers define these to configure the C library, or in case it lacks them.
_C_LIBRARY = re.compile(
    rb"""_(?!Py|PY|SIZEOF_PY)\w* | (INT|LONG|PATH|PTHREAD_KEYS)_(MAX|MIN) | S_I[FS][A-Z]+
    | is(alnum|alpha|lower|space|upper) | to(lower|upper) | v?snprintf | static_assert
    | const | inline | signed | volatile | (clock|gid|mode|off|pid|size|socklen|uid)_t
    """,
    re.VERBOSE,
)


def named_api(text: bytes, macros: Collection[bytes] = ()) -> str | None:
    """Return the first name of Python's API, or of `macros`, that a source or header uses."""
    # Most files have no such word even in a comment, and this is much faster than reading them.
    words = set(joined_lines(text).translate(_ONLY_WORDS).split())
    suspects = {word for word in words if word in macros or _API.fullmatch(word)}
    if not suspects and not words & _NAMESPACES:
        return None
    for name in _NAME.finditer(_USUAL_ALIAS.sub(b" ", live_code(text))):
        if name["namespace"] or name[0] in suspects:
            return name[0].decode()
    return None


def macros_of(headers: Iterable[str]) -> set[bytes]:
    """Return the macros that these headers of Python's define, except the C library's."""
    macros = (macro for path in headers for macro in _DEFINE.findall(Path(path).read_bytes()))
    return {macro for macro in macros if not _C_LIBRARY.fullmatch(macro)}
