"""Work out a wheel's version from the project's own, its cell and git."""

import re
from dataclasses import dataclass, field

from packaging.version import InvalidVersion, Version

from gpuwheel.actions.wheel.core_metadata import with_local
from gpuwheel.common.errors import UsageError


@dataclass(frozen=True)
class Versioning:
    """The settings `local-version` and `version-tag`, and git's answers if either needs them."""

    template: str
    tag_pattern: str = ""
    commit: str = ""
    dirty: bool = False
    tags: list[str] = field(default_factory=list)

    def version(
        self,
        own: Version,
        config: str | None = None,
        torch: str | None = None,
        debug: bool = False,
        torch_build: str = "",
    ) -> Version:
        """Return the whole version. A pure wheel and an sdist have no config.

        `torch_build` names the built torch that the wheel is, or is built against.
        """
        tagged = self._tagged_versions()
        parts = self.label_parts(config, torch, "" if tagged and not self.dirty else self.commit)
        if torch_build and self.template:
            parts.append(torch_build)
        if debug and config:
            parts.append("debug")
        if self.dirty and (tagged or "{git}" in self.template):
            parts.append("dirty")
        return with_local(max(tagged, default=own), *parts)

    def label_parts(self, config: str | None, torch: str | None, commit: str) -> list[str]:
        """Fill the template in, and leave out each part that names a value which is missing."""
        minor = torch and ".".join(torch.split(".")[:2])
        values = {"{config}": config, "{git}": commit, "{torch}": minor}
        parts = []
        for dotted in self.template.split("."):
            # `torch-{torch}` is one part, and `{config}-{git}` is two.
            for part in re.split("[-_]", dotted) if dotted.count("{") > 1 else [dotted]:
                if part and all(value or name not in part for name, value in values.items()):
                    parts.append(re.sub(r"\{\w+\}", lambda name: str(values[name[0]]), part))
        return parts

    def _tagged_versions(self) -> list[Version]:
        # With the prefix `v`, a tag such as `vendored` is none of ours.
        pattern = re.escape(self.tag_pattern.removesuffix("{version}")) + r"(\d.*)"
        matches = (re.fullmatch(pattern, tag) for tag in self.tags if self.tag_pattern)
        return [_tagged_version(match[0], match[1]) for match in matches if match]


def _tagged_version(tag: str, text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion as error:
        raise UsageError(
            f"the git tag '{tag}' would set the version to '{text}', which PEP 440 does not allow. "
            "Rename the tag, or change `version-tag`."
        ) from error
