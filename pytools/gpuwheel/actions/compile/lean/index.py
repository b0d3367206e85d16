"""The index of one torch's headers, which one action writes and each compile reads."""

import marshal
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.compile.lean.names import Names

#: A statement's rule, with numbers for facts: the sets of which one must hold, the facts that it
#: then gives, and the offsets of the text that is otherwise cut.
PackedRule = tuple[list[tuple[int, ...]], tuple[int, ...], list[tuple[int, int]]]


@dataclass(frozen=True)
class Index:
    names: Names
    #: The number of each fact that the words of a source can give, and that a rule needs.
    facts: dict[bytes, int]
    #: By its path below its folder: the headers that each includes, and its rules.
    headers: dict[str, tuple[list[str], list[PackedRule]]]
    #: The rules that belong to no header.
    general: list[PackedRule]
    #: The macros that may make new words.
    pasting: set[bytes]

    def write(self, path: str) -> None:
        Path(path).write_bytes(marshal.dumps(vars(self) | {"names": vars(self.names)}))

    @classmethod
    def read(cls, path: str) -> "Index":
        fields = marshal.loads(Path(path).read_bytes())
        return cls(**fields | {"names": Names(**fields["names"])})
