"""Model an object file as a graph of the parts that define and refer to its symbols."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS, SHN_INDICES
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Section, SymbolTableIndexSection, SymbolTableSection

#: The index of a section, or of a group of sections that the linker keeps or drops together.
CacheFolder = int


@dataclass(frozen=True)
class Symbol:
    name: str
    #: "STB_GLOBAL", "STB_LOCAL", or one of the weak kinds.
    binding: str
    #: None if it is not defined in any section here.
    part: CacheFolder | None


@dataclass(frozen=True)
class Graph:
    symbols: list[Symbol]
    references: dict[CacheFolder, list[Symbol]]
    #: The sections that are loaded at run time.
    sections: list[tuple[Section, CacheFolder]]

    @classmethod
    def read(cls, path: str) -> "Graph":
        with open(path, "rb") as stream:
            elf = ELFFile(stream)
            sections = list(elf.iter_sections())
            parts = _parts(sections)
            symbols = list(_symbols(sections, parts))
            references: dict[CacheFolder, list[Symbol]] = defaultdict(list)
            for section in sections:
                if isinstance(section, RelocationSection) and section["sh_info"] in parts:
                    references[parts[section["sh_info"]]] += [
                        symbols[entry["r_info_sym"]] for entry in section.iter_relocations()
                    ]
        return cls(symbols, references, [(sections[index], parts[index]) for index in parts])

    def referenced(self) -> set[CacheFolder | None]:
        """Return the parts that another part refers to."""
        return {s.part for part, used in self.references.items() for s in used if s.part != part}

    def reaching(self, matches: Callable[[Symbol], bool]) -> dict[CacheFolder, Symbol]:
        """Map each part that defines or leads to a matching symbol to the nearest such symbol."""
        found = {s.part: s for s in self.symbols if s.part is not None and matches(s)}
        users = defaultdict(list)
        for part, used in self.references.items():
            for symbol in dict.fromkeys(used):
                users[symbol.part].append(part)
                if matches(symbol):
                    found.setdefault(part, symbol)
        pending = list(found)
        for part in pending:
            for user in users[part]:
                if user not in found:
                    found[user] = found[part]
                    pending.append(user)
        return found


def _symbols(sections: list[Section], parts: dict[int, CacheFolder]) -> Iterator[Symbol]:
    table = next((s for s in sections if isinstance(s, SymbolTableSection)), None)
    overflow = next((s for s in sections if isinstance(s, SymbolTableIndexSection)), None)
    for number, symbol in enumerate(table.iter_symbols() if table else ()):
        index = symbol["st_shndx"]
        if overflow and index == SHN_INDICES.SHN_XINDEX:  # past 65,279 sections
            index = overflow.get_section_index(number)
        yield Symbol(symbol.name, symbol["st_info"]["bind"], parts.get(index))


def _parts(sections: list[Section]) -> dict[int, CacheFolder]:
    # Unwind tables refer to every function, and the linker does not count that as a use.
    parts = {
        index: index
        for index, section in enumerate(sections)
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section.name != ".eh_frame"
    }
    for index, section in enumerate(sections):
        if section["sh_type"] == "SHT_GROUP":
            # A word of flags, and then the members.
            members = memoryview(section.data()).cast("I")[1:]
            parts.update({member: index for member in members if member in parts})
    return parts
