"""Find the words and includes in the text of a C++ file, under every #if."""

import os
import re
import string

from gpuwheel.actions.compile.c_text import COMMENT_OR_LITERAL

DIRECTIVE = re.compile(rb"^[ \t]*#(?:.*\\\r?\n)*.*", re.MULTILINE)
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\n\0]+)')
_OF_STD = re.compile(rb"std::(?<!\wstd::)\w+")
_OF_TEMPLATE = re.compile(rb">::\w+")
# What follows `void` is being declared.
_CALL = re.compile(rb"(?<![\w.])(?<!::)(?<!->)(?<!\bvoid )(\w+)\s*[(<]")
_ANGLES = re.compile(rb"<[^<>]*>")
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


def words(code: bytes) -> set[bytes]:
    return set(code.translate(_ONLY_WORDS).split())


def words_beyond_std(code: bytes) -> set[bytes]:
    return words(_OF_STD.sub(b" ", code))


def type_names(code: bytes) -> set[bytes]:
    """Return the words that may name a type of torch's namespaces, as no `X<T>::type` does."""
    return words_beyond_std(_OF_TEMPLATE.sub(b" ", code))


def unqualified_calls(code: bytes) -> set[bytes]:
    """Return the names that may be looked up in the namespaces of a call's arguments."""
    return set(_CALL.findall(code))


def folded(code: bytes) -> bytes:
    """Put `@` in place of each `<...>`."""
    count = code.count(b"<")
    while count:
        code, count = _ANGLES.subn(b"@", code)
    return code


def blank(match: re.Match[bytes]) -> bytes:
    return b" " * len(match[0])


def without_comments(text: bytes) -> bytes:
    """Put spaces in place of comments and literals, so that offsets stay."""
    return COMMENT_OR_LITERAL.sub(blank, text)


def included_names(text: bytes) -> list[str]:
    return list(map(os.fsdecode, _INCLUDE.findall(text)))
