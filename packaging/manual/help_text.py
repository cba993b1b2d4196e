"""Reads the commands and their options from the program's own help, so that nothing made from them can drift."""

import re
import subprocess
from dataclasses import dataclass, field

POLICY_SECTION = "policy options"
# A help text that is a list of the values, such as "auto (default); full demands namespaces; landlock does without".
LISTED = re.compile(r"(\w+(?: \(default\))?(?:, \w+)* or \w+)(?:;.*)?")
ONE_OF = re.compile(r"One of ((?:\w+ )+)\(default: the first\).*")
DESCRIBED = re.compile(r"\w+ \(default\)(?:; \w+ [^;]+)+")
KINDS = {"DIR": "folder", "FILE": "file", "PATH": "file", "SOURCE": "file"}


@dataclass(frozen=True)
class Option:
    """An operand has no flags, and a switch has no value."""

    flags: tuple[str, ...]
    value: str
    help: str
    is_policy: bool
    listing: str  # Its help, or the sentence further down that says what it takes.

    @property
    def choices(self) -> list[str]:
        if listed := LISTED.fullmatch(self.listing):
            return re.split(", | or ", listed[1].replace(" (default)", ""))
        if one_of := ONE_OF.fullmatch(self.help):
            return one_of[1].split()
        if DESCRIBED.fullmatch(self.help):
            return [part.split()[0] for part in self.help.split("; ")]
        return []

    @property
    def kind(self) -> str:
        """What a shell can look up for its value: file, folder, run, variable, or nothing."""
        if self.flags == ("--run",) or self.help.startswith("The run's id"):
            return "run"
        return "variable" if self.flags == ("--env",) else KINDS.get(self.value, "")


@dataclass
class Command:
    name: str
    summary: str
    usage: str = ""
    operands: list[Option] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    more_help: str = ""

    @property
    def takes_program(self) -> bool:
        return bool(re.search(rf"blastwall {self.name} (\S+ )*-- \w", self.more_help)) or "-- PROGRAM" in self.usage


def output_of(program: str, *words: str) -> str:
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def read_option(entry: str, section: str, more_help: str) -> Option:
    # A long name pushes its help to the next line. Later releases of CLI11 put a blank after each comma.
    names, text = re.split(r"\s{2,}", re.sub(r"(?<=^-\w), +", ",", entry.strip()), maxsplit=1)
    text = " ".join(text.split())
    if not names.startswith("-"):
        return Option((), names, text, False, text)
    flags, _, value = names.partition(" ")
    takes = re.search(rf"{flags} takes ((?:\w+, )*\w+ or \w+)", " ".join(more_help.split()))
    return Option(tuple(flags.split(",")), value, text, section.endswith(POLICY_SECTION), takes[1] if takes else text)


def read_command(program: str, name: str, summary: str) -> Command:
    text = output_of(program, *name.split(), "--help")
    command = Command(name, summary, re.findall(rf"blastwall {name} \[OPTIONS\].*", text)[0].strip())
    sections = list(re.finditer(r"(?im)^(positionals|options|\w+ policy options):\n((?: .*\n)+)", text))
    command.more_help = text[sections[-1].end() :].strip()
    for section in sections:
        for entry in re.findall(r"(?m)^ {2,10}\S.*\n(?: {11,}.*\n)*", section[2]):
            option = read_option(entry, section[1].lower(), command.more_help)
            (command.options if option.flags else command.operands).append(option)
    return command


def read_commands(program: str) -> list[Command]:
    rows = re.findall(r"(?m)^  (\S+(?: \S+)?)  +(.+)$", output_of(program, "--help"))
    return [read_command(program, name, summary) for name, summary in rows]


def next_words(commands: list[Command]) -> dict[str, dict[str, str]]:
    """The words that may follow nothing, or a command's first word, each with its summary."""
    following: dict[str, dict[str, str]] = {"": {}}
    for command in commands:
        first, _, second = command.name.partition(" ")
        if second:
            following.setdefault(first, {})[second] = command.summary
            following[""].setdefault(first, "")
        else:
            following[""][first] = command.summary
    for first, summary in following[""].items():
        following[""][first] = summary or ", ".join(following[first])
    return following
