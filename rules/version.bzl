"""Works out the parts of a wheel's version that come from the cell and from git."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

visibility("private")

_FLAGS = {"_" + name: attr.label(default = "//:" + name) for name in ["local_version", "version_tag"]}
VERSION_ATTRS = _FLAGS | {"_git": attr.label(default = "//rules:git")}

def cell_version(ctx, config, torch):
    """Works out the version of a rule that has VERSION_ATTRS. A pure wheel has an empty `config`.

    Returns a struct of `local`, the label after `+`, and `tags`, a dict from each of the commit's
    version tags to the version in it.
    """
    git = json.decode(ctx.attr._git[BuildSettingInfo].value)
    if "error" in git:
        fail(git["error"])
    template = ctx.attr._local_version[BuildSettingInfo].value
    tags = _version_tags(ctx.attr._version_tag[BuildSettingInfo].value, git["tags"])
    parts = _fill(template, {
        "config": config,
        "git": "" if tags and not git["dirty"] else git["commit"],
        "torch": ".".join(torch.split(".")[:2]),
    })
    if ctx.var["COMPILATION_MODE"] == "dbg" and config:
        parts.append("debug")
    if git["dirty"] and (tags or "{git}" in template):
        parts.append("dirty")
    return struct(local = ".".join(parts), tags = tags)

def _version_tags(pattern, tags):
    if not pattern:
        return {}
    prefix = pattern.removesuffix("{version}")
    if prefix == pattern:
        fail("the version tag '{}' must end with {{version}}, as in v{{version}}".format(pattern))

    # With the prefix `v`, a tag such as `vendored` is none of ours.
    return {tag: tag[len(prefix):] for tag in tags if tag.startswith(prefix) and tag[len(prefix):][:1].isdigit()}

def _split(template):
    """Splits a template into its parts: `torch-{torch}` is one, and `{config}-{git}` is two."""
    parts = []
    for part in template.split("."):
        parts += part.replace("_", "-").split("-") if part.count("{") > 1 else [part]
    return parts

def _fill(template, values):
    """Returns a template's parts, filled in, without those that name a value which the wheel lacks."""
    parts = []
    for part in _split(template):
        if not [name for name, value in values.items() if not value and "{%s}" % name in part]:
            for name, value in values.items():
                part = part.replace("{%s}" % name, value)
            if "{" in part:
                fail("the local version '{}' may use only {{config}}, {{torch}} and {{git}}".format(template))
            parts.append(part)
    return [part for part in parts if part]

def _uses_git_impl(ctx):
    used = "{git}" in ctx.attr._local_version[BuildSettingInfo].value or ctx.attr._version_tag[BuildSettingInfo].value
    return [config_common.FeatureFlagInfo(value = "yes" if used else "no")]

uses_git = rule(implementation = _uses_git_impl, doc = "A flag for config_setting, so that git is asked only when it must be.", attrs = _FLAGS)
