"""Looks a request up in the catalog, whose answers come from pytools/gpuwheel/catalog/cells.py."""

load("//toolchains:catalog.bzl", "CONFIGS", "TORCH_RELEASES", "series")

visibility("private")

def known(kind, names, table):
    """Returns the names without repeats, and fails on one that the list or dict `table` lacks."""
    for name in [name for name in names if name not in table]:
        fail("unknown {} '{}'. Available: {} (`pytools lock` adds Pythons and torch releases)".format(kind, name, ", ".join(list(table))))
    return {name: None for name in names}.keys()

def archs_for(config, texts, need_all = True):
    """Picks a config's architectures out of any vendors' spellings.

    Args:
      config: from the catalog.
      texts: lists of architectures, as users type them.
      need_all: whether it is an error that the SDK lacks some of its vendor's, and not just all.

    Returns:
      Their canonical names, in canonical order.
    """
    chosen, lacking = [], []
    for word in " ".join(texts).lower().replace(";", " ").replace(",", " ").split(" "):
        vendors = [other.vendor for other in CONFIGS.values() if word in other.spellings]
        if word and not vendors:
            fail("unknown architecture '{}'. See `pytools configs`.".format(word))
        chosen += config.spellings.get(word, [])
        if config.vendor in vendors and word not in config.spellings:
            lacking.append(word)
    if lacking and (need_all or not chosen):
        fail("{} cannot compile for {}. See `pytools configs`.".format(config.name, ", ".join(lacking)))
    archs = [arch for arch in config.archs if arch in chosen]
    for arch in archs:
        for other in [other for other in config.arch_conflicts.get(arch, []) if other in archs]:
            fail("'{}' and '{}' cannot be in one wheel, since both match the same GPU. Keep one of them.".format(arch, other))
    return archs

def platform_conflict(config, python, platform):
    """Returns why a config and a Python cannot be built for a platform, or None."""
    return CONFIGS[config].platform_conflicts[platform][python]

def _for_stable_abi(choices, oldest):
    """Keeps the first build that has the stable ABI of that release, since it serves all others."""
    problem = "its `stable_torch` needs torch {} or newer".format(oldest)
    choices = [each | {"conflict": problem} if not each["conflict"] and series(each["build"]) < series(oldest) else each for each in choices]
    fitting = sorted([each for each in choices if not each["conflict"]], key = lambda each: series(each["build"]))
    return [each for each in choices if each["conflict"]] + fitting[:1]

def cell_choices(config, python, platform, releases, stable_torch = "", uses_torch = True, manylinux = None):
    """Lists the cells of one config, Python and platform: one for each release of torch, or for the default.

    Args:
      config: its name.
      python: its name.
      platform: its name. It must have no `platform_conflict`.
      releases: those that are requested.
      stable_torch: the wheel's attribute.
      uses_torch: whether the wheel does.
      manylinux: the setting, unless the wheel is pure.

    Returns:
      Structs of the build of `torch`, which is empty for none, and the `conflict` that keeps the
      cell from existing, or None.
    """
    table = CONFIGS[config].torch_choices[platform][python]
    choices = [table[release] for release in known("torch", releases, TORCH_RELEASES) or [""]]
    if stable_torch:
        choices = _for_stable_abi(choices, stable_torch)
    return [
        struct(torch = each["build"] or "", conflict = each["conflict"] or CONFIGS[config].manylinux_conflicts.get(manylinux))
        for each in (choices if uses_torch else [{"build": None, "conflict": None}])
    ]

def fitting_torches(config, python, platform, releases, stable_torch = ""):
    """Returns the builds of torch that a cell can have, of those that `cell_choices` lists."""
    if platform_conflict(config, python, platform):
        return []
    return [choice.torch for choice in cell_choices(config, python, platform, releases, stable_torch) if not choice.conflict]
