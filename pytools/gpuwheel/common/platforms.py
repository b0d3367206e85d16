"""The processors that wheels are built for, and how names in the locks tell them apart."""

#: The one that every toolchain runs on. Any other is cross-compiled for.
HOST = "x86_64"
AARCH64 = "aarch64"
PLATFORMS = (HOST, AARCH64)


def on_platform(name: str, platform: str) -> str:
    """Return the name of an SDK for a platform, like aarch64-gcc. The host's has no prefix."""
    return name if platform == HOST else f"{platform}-{name}"


def split_platform(name: str) -> tuple[str, str]:
    """Undo `on_platform`, and return the plain name and the platform."""
    prefix, _, rest = name.partition("-")
    return (rest, prefix) if prefix in PLATFORMS[1:] else (name, HOST)


def suffix_for(platform: str) -> str:
    """Return what follows a phrase about a platform, such as " on aarch64". The host has none."""
    return "" if platform == HOST else f" on {platform}"
