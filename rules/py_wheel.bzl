"""rules_python's py_wheel rule, of whichever release the project has, with our tool."""

# buildifier: disable=bzl-visibility
load("@rules_python//python/private:py_wheel.bzl", "py_wheel_lib")

visibility("private")

# Releases from 1.7 also list the builder of an attribute that only their own transition reads.
_ATTRS = {name: value for name, value in py_wheel_lib.attrs.items() if type(value) == "Attribute"}

py_wheel = rule(
    implementation = py_wheel_lib.implementation,
    # rules_python's own tool needs the host's Python and unlocked downloads.
    attrs = _ATTRS | {"_wheelmaker": attr.label(cfg = "exec", default = "//pytools:wheelmaker", executable = True)},
)
