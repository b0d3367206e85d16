"""Refuse a wheel that its own `requires-python` would keep pip from installing."""

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from gpuwheel.errors import UsageError


def check_python(requires_python: str, python: str, pyproject: str) -> None:
    """`python` is a name such as 3.11, 3.10.12 or 3.14t."""
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier as error:
        raise UsageError(f"{pyproject}: requires-python is not valid: {error}") from error
    series = ".".join(python.removesuffix("t").split(".")[:2])
    # The wheel serves the whole series, so any of its releases may satisfy the requirement.
    if not any(f"{series}.{patch}" in allowed for patch in range(50)):
        raise UsageError(
            f"{pyproject} requires Python {requires_python}, so a wheel for {python} could not be "
            "installed. Change --python, or requires-python."
        )
