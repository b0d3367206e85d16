"""The vendors' libraries beyond their runtimes, from `[vendor.libraries]` of each `sdks.toml`.

An entry has these keys. toolchains/library.bzl reads most of them.

  since: what holds from a release on, until the next major one. Without a match it is unknown.
  part-of: another library, whose keys are the defaults.
  sdk: the SDK that holds it. Or `package`, for one that `[vendor.library-sdk]` makes of that.
    Or `in-compiler-sdk`. With none of them, it is in the config's `library-headers`.
  includes, defines: its header folders in that SDK, and its macros.
  links: the names of its libraries. `always-links` are linked even if no object calls them.
  stubs: their folder in the SDK. Or `abi`, the number of a SONAME, for a stand-in with the
    `functions` that `header` and its neighbours name. By default they start with the link name.
  has-symbol-versions: whether each function has the SONAME as its version.
  requires, runpaths: what a wheel requires to get it, and where that lands below site-packages.
  needs-rpath: whether it finds its own libraries only through the RPATH of its user.
  oldest-torch: the first release that brings a build of it which fits.
  with-torch: a release of torch -> the SDK of the newer build that torch brings from then on.
  mention: how a project's files name it. By default that is a word that starts with a link name.
  vendored-as: a header by which a project is seen to have its own copy.
"""

from packaging.version import Version

from gpuwheel.catalog.declared import Entry


def libraries_of(config: str, entry: Entry) -> dict[str, Entry]:
    """Return the libraries that are known for a config's release, each with its `sdk`."""
    # The vendor's own packages have every library, whatever ours lack.
    lacks = [] if entry.get("vendor-layout") else entry.get("lacks", [])
    libraries: dict[str, Entry] = {}
    for name, keys in entry.get("libraries", {}).items():
        library = _for_release(entry.get("library", {}) | keys, entry["version"])
        if library is None or name in lacks:
            continue
        if "part-of" not in library:
            libraries[name] = {"sdk": _sdk(name, library, config, entry)} | library
        elif library["part-of"] in libraries:
            libraries[name] = libraries[library["part-of"]] | keys
    return libraries


def _for_release(keys: Entry, version: str) -> Entry | None:
    library, release = dict(keys), Version(version)
    since = library.pop("since", {})
    reached = [start for start in since if Version(str(release.major)) <= Version(start) <= release]
    if since and not reached:
        return None
    for start in reached:
        library |= since[start]
    requires = [text.format(version=version) for text in library.get("requires", [])]
    return library | {"requires": requires}


def _sdk(name: str, library: Entry, config: str, entry: Entry) -> str:
    if library.get("in-compiler-sdk"):
        return config
    if "package" in library:
        # Configs of one release share it, whatever their own SDK is.
        return f"{name}-{entry['name']}{entry['version']}"
    return config if entry.get("vendor-layout") else str(entry.get("library-headers", config))
