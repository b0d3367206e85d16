"""Find the declarations of torch's that the words of some code can mean, as facts."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

Scope = tuple[bytes, ...]
#: torch adds to this namespace too.
STD: Set[Scope] = {(b"std",)}

# A fact is a word that some code spells, a qualified name that some code can mean, the name of a
# header that is needed, or one of the first two with a suffix:
#: The project's own code can mean or call it.
OWN = b"!"
#: Some code calls this name, and looks it up in the namespaces of the arguments.
CALLED = b"()"
#: This name is declared.
DECLARED = b";"
#: This class is defined.
DEFINED = b"{}"
#: This class is defined, or a value of another type can convert to it.
ACCEPTS = b"="
#: Code inside this namespace may use one of its operators, or its `<<`, which most classes have.
COMPUTES, PRINTS = b"+", b"<<"


def qualified(scope: Scope, name: bytes = b"") -> bytes:
    """Return the fact for a name. With none, it says that a call's argument may lead there."""
    return b"::".join([*(scope or [b""]), name])


@dataclass(frozen=True)
class Names:
    #: Each name -> the namespaces that declare it.
    scopes: dict[bytes, set[Scope]] = field(default_factory=dict)
    namespaces: set[Scope] = field(default_factory=set)
    #: For each using-directive and alias of a namespace: the words that bring it into effect, and
    #: those of the namespace that it opens.
    openings: set[tuple[frozenset[bytes], frozenset[bytes]]] = field(default_factory=set)
    #: Each macro -> the words of its values.
    macros: dict[bytes, set[bytes]] = field(default_factory=dict)

    def with_macros(self, spelled: Set[bytes]) -> set[bytes]:
        """Add the words of the macros among these."""
        found = set(spelled)
        pending = list(found & self.macros.keys())
        for macro in pending:
            new = self.macros[macro] - found
            found |= new
            pending += new & self.macros.keys()
        return found

    def in_sight(self, spelled: Set[bytes]) -> set[Scope]:
        """Return the namespaces that code with these words can look into."""
        found = set(spelled)
        while more := [new for old, new in self.openings if old <= found and not new <= found]:
            found.update(*more)
        return set(filter(found.issuperset, self.namespaces))

    def meanings(self, spelled: Iterable[bytes], in_sight: Set[Scope]) -> set[bytes]:
        known = self.scopes.keys() & spelled
        return {qualified(scope, name) for name in known for scope in self.scopes[name] & in_sight}
