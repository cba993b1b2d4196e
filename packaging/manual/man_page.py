"""blastwall(1)."""

from help_text import Command, Option


def escaped(text: str) -> str:
    for plain, troff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"), ('"', r"\(dq")):
        text = text.replace(plain, troff)
    return "\\&" + text if text.startswith(".") else text


def entry(option: Option) -> list[str]:
    flags = ", ".join(rf"\fB{escaped(flag)}\fR" for flag in option.flags)
    value = rf"\fI{escaped(option.value)}\fR" if option.value else ""
    return [".TP", f"{flags} {value}".strip(), escaped(option.help)]


def paragraphs(text: str) -> list[str]:
    lines = []
    for paragraph in filter(None, text.split("\n\n")):
        first, *rest = map(escaped, paragraph.splitlines())
        if first.startswith("Example"):
            lines += [".PP", first, ".RS 2", ".EX", *(line.strip() for line in rest), ".EE", ".RE"]
        else:
            lines += [".PP", first, *rest]
    return lines


def section(command: Command) -> list[str]:
    lines = [f'.SS "{escaped(command.usage)}"', escaped(command.summary) + "."]
    if any(option.is_policy for option in command.options):
        lines.append("It takes the policy options.")
    for option in command.operands + command.options:
        if not option.is_policy and "--help" not in option.flags:
            lines += entry(option)
    return lines + paragraphs(command.more_help)


def page(frame: str, commands: list[Command], version: str, date: str) -> str:
    policy_options = dict.fromkeys(option for command in commands for option in command.options if option.is_policy)
    parts = {
        "@VERSION@": version,
        "@DATE@": date,
        "@COMMANDS@": "\n".join(line for command in commands for line in section(command)),
        "@POLICY_OPTIONS@": "\n".join(line for option in policy_options for line in entry(option)),
    }
    for name, text in parts.items():
        frame = frame.replace(name, text)
    return frame
