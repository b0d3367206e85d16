"""Other machines, made of this one with bubblewrap."""

from support.sdks import sdk


def bubblewrap(*options):
    """What goes before a command."""
    return (sdk("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", *options)


def cache_with(folder, *names):
    """A cache of its own, which borrows these SDKs."""
    (folder / "sdks").mkdir(parents=True)
    for name in ("bazel", "bazel-registry", *names):
        (folder / "sdks" / sdk(name).name).symlink_to(sdk(name))
    return folder
