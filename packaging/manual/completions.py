"""Completions for bash, zsh and fish. Each frame finds the command; what is made here says what it takes."""

from shlex import quote

from help_text import Command, Option, next_words

ZSH_LOOKUPS = {"file": "_files", "folder": "_files -/", "run": "_blastwall_runs", "variable": "_blastwall_names"}
FISH_LOOKUPS = {
    "file": "-rF",
    "folder": "-xa '(__fish_complete_directories)'",
    "run": "-xa '(__blastwall_runs)'",
    "variable": "-xa '(set --names --export)'",
}


def filled(frame: str, commands: list[Command], lines: list[str]) -> str:
    pairs = " ".join(command.name.replace(" ", "/") for command in commands if " " in command.name)
    programs = " ".join(command.name for command in commands if command.takes_program)
    return frame.replace("@PAIRS@", pairs).replace("@PROGRAMS@", programs).replace("@COMMANDS@", "\n".join(lines))


def bash(frame: str, commands: list[Command]) -> str:
    def source(option: Option) -> str:
        return quote(f"words {' '.join(option.choices)}" if option.choices else option.kind or "nothing")

    following = next_words(commands)
    by_name = {command.name: command for command in commands}
    lines = []
    for name in by_name | following:
        lines += [f"    {quote(name)})", f"      next={quote(' '.join(following.get(name, {})))}"]
        if command := by_name.get(name):
            values = " ".join(f"[{item.flags[-1]}]={source(item)}" for item in command.options if item.value)
            lines.append(f"      flags={quote(' '.join(flag for item in command.options for flag in item.flags))}")
            lines.append(f"      values=({values})")
            lines += [f"      operand={source(operand)}" for operand in command.operands]
        lines.append("      ;;")
    return filled(frame, commands, lines)


def zsh(frame: str, commands: list[Command]) -> str:
    def escaped(text: str) -> str:
        return "".join("\\" + letter if letter in "\\[]:" else letter for letter in text)

    def value(option: Option) -> str:
        action = f"({' '.join(option.choices)})" if option.choices else ZSH_LOOKUPS.get(option.kind, " ")
        return f":{escaped(option.value)}:{action}" if option.value else ""

    def spec(flag: str, option: Option) -> str:
        equals = "=" if option.value and flag.startswith("--") else ""
        return f"*{flag}{equals}[{escaped(option.help)}]{value(option)}"

    following = next_words(commands)
    by_name = {command.name: command for command in commands}
    lines = []
    for name in by_name | following:
        words = [f"{word}:{summary}" for word, summary in following.get(name, {}).items()]
        lines += [f"  {quote(name)})", f"    next=({' '.join(map(quote, words))})"]
        if command := by_name.get(name):
            specs = [spec(flag, option) for option in command.options for flag in option.flags]
            specs += map(value, command.operands)
            lines += ["    specs=(", *(f"      {quote(text)}" for text in specs), "    )"]
        lines.append("    ;;")
    return filled(frame, commands, lines)


def fish(frame: str, commands: list[Command]) -> str:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def value(option: Option) -> str:
        if option.choices:
            return f"-xa {quoted(' '.join(option.choices))}"
        return FISH_LOOKUPS.get(option.kind, "-x") if option.value else ""

    lines = []
    for first, words in next_words(commands).items():
        start = f"complete -c blastwall -n {quoted(f'__blastwall_follows {first}')}"
        lines += [f"{start} -a {word} -d {quoted(summary)}" for word, summary in words.items()]
    for command in commands:
        start = f"complete -c blastwall -n {quoted(f'__blastwall_is {command.name}')}"
        for option in command.options:
            flags = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags)
            lines.append(f"{start} {flags} -d {quoted(option.help)} {value(option)}".strip())
        lines += [f"{start} {value(item).replace('-x', '-f').replace('-rF', '-F')}" for item in command.operands]
    return filled(frame, commands, lines)
