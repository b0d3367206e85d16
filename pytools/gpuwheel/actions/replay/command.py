"""Parse the command line that a project gives to a compiler."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gpuwheel.actions.replay.flags import SOURCES

_SEARCH = ("-I", "-iquote", "-isystem", "-idirafter", "--include-path", "--system-include")
_FORCED = ("-include", "-imacros", "--pre-include")
_OUTPUT = ("-o", "--output-file")
_DEPFILE = ("-MF", "--dependency-output")
_DEPFILE_TARGET = ("-MT", "-MQ", "--dependency-target-name")
_WANTS_DEPFILE = re.compile(r"-MM?D|-MP|--generate-(nonsystem-)?dependencies-with-compile")
#: Their values are never files that a compile reads.
_NO_FILE = ("-D", "-U", "-L", "-x")
_PREFIX_MAP = re.compile(r"(-f\w+-prefix-map=)([^=]*)(=.*)")
_NVCC_WORDS = ("-objtemp", "-odir", "-optf", "-optix-ir", "-opt-info")

_PHASES = {"-c", "--compile", "-dc", "--device-c", "-S", "--genco"}
_PHASES |= {dashes + kind for kind in ("ptx", "cubin", "fatbin") for dashes in ("-", "--")}
_QUESTIONS = {"-E", "-M", "-MM", "-fsyntax-only", "-###", "-dryrun", "--dryrun"}
_QUESTIONS |= {"--version", "-dumpversion", "-dumpfullversion"}


@dataclass(frozen=True)
class Word:
    """One argument. `path` is the part that names a file or a folder, if one does."""

    before: str
    path: str = ""
    after: str = ""


@dataclass
class Command:
    compiler: str
    folder: str
    #: The arguments, with response files read, and less those about the dependency file.
    words: list[Word] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    #: The header folders, and the headers that are included before the source.
    search: list[str] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)
    #: The values of its -D options.
    macros: list[str] = field(default_factory=list)
    #: The arguments that are not understood here.
    others: list[str] = field(default_factory=list)
    output: str = ""
    depfile: str = ""
    depfile_target: str = ""

    @classmethod
    def parse(cls, compiler: str, folder: str, arguments: list[str]) -> "Command":
        command = cls(compiler, folder)
        words = _expanded(arguments, folder)
        wants_depfile = False
        for word in words:
            if _WANTS_DEPFILE.fullmatch(word):
                wants_depfile = True
            else:
                command._add(word, words)
        if not command.output and len(command.sources) == 1 and "-c" in command.others:
            command.output = os.path.splitext(os.path.basename(command.sources[0]))[0] + ".o"
        if wants_depfile and not command.depfile:
            command.depfile = os.path.splitext(command.output)[0] + ".d"
        return command

    @property
    def is_question(self) -> bool:
        """Whether it only preprocesses, checks or asks for a version."""
        # nvcc may hand several options to gcc in one argument.
        words = [word for each in self.others if each.startswith("-") for word in each.split()]
        return not _QUESTIONS.isdisjoint(words)

    @property
    def links(self) -> bool:
        return not self.is_question and _PHASES.isdisjoint(self.others)

    @property
    def links_a_program(self) -> bool:
        kinds = {"-shared", "--shared", "-r", "-dlink", "--device-link", "-lib", "--lib"}
        return self.links and kinds.isdisjoint(self.others)

    def arguments(self, rename: Callable[[str], str]) -> list[str]:
        return [word.before + rename(word.path) + word.after for word in self.words]

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path))

    def _add(self, word: str, rest: Iterator[str]) -> None:
        option = self._option_of(word)
        if not option:
            self._add_plain(word)
            return
        before, value = option, word.removeprefix(option)
        if word == option:
            before, value = "", next(rest, "")
        elif value.startswith("=") and (self.compiler == "nvcc" or option.startswith("--")):
            before, value = option + "=", value[1:]
        if option in _DEPFILE:
            self.depfile = value
        elif option in _DEPFILE_TARGET:
            self.depfile_target = value
        else:
            self.words += [] if before else [Word(option)]
            self.words.append(Word(before + value) if option in _NO_FILE else Word(before, value))
            self._record_value(option, value)

    def _option_of(self, word: str) -> str:
        if word in ("-I-", "-include-pch") or word.startswith(_NVCC_WORDS):
            return ""
        options = (*_SEARCH, *_FORCED, *_OUTPUT, *_DEPFILE, *_DEPFILE_TARGET, *_NO_FILE)
        return next((option for option in options if word.startswith(option)), "")

    def _add_plain(self, word: str) -> None:
        if mapping := _PREFIX_MAP.fullmatch(word):
            self.words.append(Word(*mapping.groups()))
        elif word.endswith((*SOURCES, ".s", ".S")) and not word.startswith("-"):
            self.words.append(Word("", word))
            self.sources.append(word)
        else:
            self.words.append(Word(word))
            self.others.append(word)

    def _record_value(self, option: str, value: str) -> None:
        values = value.split(",") if self.compiler == "nvcc" else [value]
        if option in _SEARCH:
            self.search += values
        elif option in _FORCED:
            self.forced += values
        elif option in _OUTPUT:
            self.output = value
        elif option == "-D":
            self.macros.append(value)


def _expanded(arguments: list[str], folder: str) -> Iterator[str]:
    """Replace each response file by its words. One that cannot be read stays an argument."""
    words = iter(arguments)
    for word in words:
        given = [word, next(words, "")] if word in ("--options-file", "-optf") else [word]
        if file := re.fullmatch(r"(?:@|--options-file[= ]|-optf[= ])(.+)", " ".join(given)):
            try:
                with open(os.path.join(folder, file[1]), errors="surrogateescape") as stream:
                    given = list(_expanded(shlex.split(stream.read()), folder))
            except (OSError, ValueError, RecursionError):
                pass
        yield from given
