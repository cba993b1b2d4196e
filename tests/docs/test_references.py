"""All that the manual names must exist: pages, headings, commands, options, variables, rules, files and tests."""

import functools
import json
import os
import re
import unittest

from pages import FENCE, PAGES, SPAN, TOP, ScratchTest, blocks, spans

TEXTS = {page: page.read_text() for page in PAGES}
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
SOURCE_FOLDERS = "bench cmake examples fuzz guest include packaging python scripts src tests typescript".split()
# These look like blastwall's options or rules, and are other programs'.
FOREIGN = {"--sandbox", "--no-sandbox", "--separate-git-dir", "--component", "--strip", "--password", "--global"}
FOREIGN |= {"cron.schedule", "run.guard", "run.signal", "run.token", "--pure", "--deny-tool", "--oss"}
FOREIGN |= {"--add-dir", "--include-directories"}


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", FENCE.sub("", text)))
    return [target for target in targets if "://" not in target]


@functools.cache
def sources(*folders):
    """The text of their files. The blind set and the pages are no sources."""
    paths = [
        path for folder in folders for path in (TOP / folder).rglob("*") if TOP / "bench/cases" not in path.parents
    ]
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file() and path not in TEXTS)


def own_part(line):
    """A command line up to where the sandboxed program, or the shell's next command, begins."""
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line)
    return re.split(r" -- | \| |[;&)#]", unquoted + " ")[0].strip()


class References(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        names = re.findall(r"^  (\w+(?: \w+)?)  ", cls.blastwall("--help").stdout, re.M)
        helps = {name: cls.blastwall(*name.split(), "--help").stdout for name in names}
        cls.flags = {name: set(re.findall(r"^ +(?:-\w, *)?(--[\w-]+)", text, re.M)) for name, text in helps.items()}
        cls.all_flags = set().union(*cls.flags.values())
        cls.settings = re.findall(r'^    \{"(\w+)", \w+Field', sources("src/policy"), re.M) + ["transaction"]

    def assert_all(self, find, exists, at_least):
        """`at_least` keeps a pattern that has stopped matching from passing."""
        found = [(page, name) for page, text in TEXTS.items() for name in find(text)]
        self.assertEqual([f"{page.name}: {name}" for page, name in found if not exists(name, page)], [])
        self.assertGreaterEqual(len(found), at_least)

    def test_links_and_their_anchors_resolve(self):
        def resolves(link, page):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            return target.exists() and (not anchor or anchor in anchors(target.read_text()))

        self.assert_all(links, resolves, 200)

    def test_the_readme_leads_to_every_page(self):
        linked = {TOP / link.partition("#")[0] for link in links(TEXTS[TOP / "README.md"])}
        self.assertEqual(set(PAGES) - linked, {TOP / "README.md"})

    def test_command_lines_have_real_commands_and_options(self):
        first_words = {name.split()[0] for name in self.flags}

        def lines(text):
            code = [line for block in blocks(text, "sh", "console") for line in block.splitlines()] + spans(text)
            named = [rest for line in code for rest in re.findall(r"(?:^|[$(|&] ?|\S=\S+ )blastwall (?=(.*))", line)]
            bare = [span for span in spans(text) if " " in span and span.split()[0] in first_words]
            return [own_part(line) for line in named + bare]

        def is_real(line, _):
            words = line.split()
            if words[0] in ("COMMAND", "--version", "--help") or words in ([word] for word in first_words):
                return True
            name = " ".join(words[:2]) if " ".join(words[:2]) in self.flags else words[0]
            return name in self.flags and set(FLAG.findall(line)) <= self.flags[name]

        self.assert_all(lines, is_real, 100)

    def test_options_that_stand_alone_are_real(self):
        def flags(text):
            return [flag for span in spans(text) if span.startswith("--") for flag in FLAG.findall(span)]

        self.assert_all(flags, lambda flag, _: flag in self.all_flags | FOREIGN, 100)

    def test_every_command_option_and_setting_is_in_the_manual(self):
        manual = "\n".join(TEXTS.values())
        self.assertEqual([name for name in self.flags if not re.search(rf"(`|blastwall ){name}\b", manual)], [])
        as_options = {"--" + name.replace("_", "-") for name in self.settings if name.startswith("max_")}
        self.assertEqual(self.all_flags - set(FLAG.findall(manual)) - as_options, set())
        self.assertEqual([name for name in self.settings if f"`{name}`" not in manual], [])
        self.assertGreater(len(self.settings), 30)

    def test_variables_are_read_somewhere(self):
        def is_read(variable, _):
            name = re.sub("^(BLASTWALL|ATOM_SANDBOX)_", "", variable)
            if name == "NAME" or name.lower() in self.settings:
                return True
            return re.search(rf'{variable}\b|"{name}"', sources(*SOURCE_FOLDERS) + (TOP / "CMakeLists.txt").read_text())

        self.assert_all(lambda text: set(re.findall(r"\b(?:BLASTWALL|ATOM)_\w*[A-Z]\b", text)), is_read, 30)

    def test_rules_exist(self):
        kinds = (
            "admin credential cron destructive egress exfil input judge mcp path privilege reverse_shell run store tool"
        )
        rule = re.compile(rf"({kinds.replace(' ', '|')})\.[a-z_]+")
        self.assert_all(
            lambda text: {span for span in spans(text) if rule.fullmatch(span)},
            lambda name, _: name in FOREIGN or f'"{name}"' in sources("src"),
            80,
        )

    def test_files_and_make_targets_exist(self):
        def paths(text):
            words = [word for span in spans(text) for word in span.split()]
            return [word for word in words if "/" in word and word.split("/")[0] in [*SOURCE_FOLDERS, ".ci"]]

        def targets(text):
            return [span.split()[1] for span in spans(text) if re.fullmatch(r"make [a-z-]+", span)]

        self.assert_all(paths, lambda path, _: os.path.exists(TOP / path), 50)
        rules = " ".join(re.findall(r"^([a-z -]+):", (TOP / "Makefile").read_text(), re.M)).split()
        self.assert_all(targets, lambda target, _: target in rules, 10)

    def test_policy_files_are_accepted(self):
        def is_accepted(policy, _):
            (self.root / "policy.toml").write_text(policy)
            shown = self.blastwall("policy", "show", "--json", "--policy", self.root / "policy.toml")
            return shown.returncode == 0 and json.loads(shown.stdout)

        self.assert_all(lambda text: blocks(text, "toml"), is_accepted, 4)

    def test_each_part_of_the_specification_names_tests_that_exist(self):
        table = TEXTS[TOP / "tests/README.md"].partition("## The specification")[2]
        cells = [line.split(" | ")[-1] for line in table.splitlines() if line.startswith("| ")]
        cells = [cell for cell in cells if cell not in ("Test |", "--- |") and "measurements.md" not in cell]
        self.assertGreater(len(cells), 40)
        for cell in cells:
            names = [span for span in spans(cell) if "/" not in span]
            self.assertTrue(names, cell)
            for name in names:
                suite, _, case = name.partition(".")
                pattern = rf"(TEST\w*|PROP)\({suite},\s+{case}\b|NAME {name} " if case else rf"def {name}\("
                self.assertTrue(re.search(pattern, sources("tests")), f"there is no test {name}")

    def test_contributing_names_what_the_code_has(self):
        """Each identifier must be in a file that its step names."""
        steps = re.findall(r"^\d\. .*(?:\n   .*)*", TEXTS[TOP / "CONTRIBUTING.md"], re.M)
        self.assertGreater(len(steps), 15)
        for step in steps:
            files = [TOP / span for span in spans(step) if "/" in span and (TOP / span).is_file()]
            code = "\n".join(file.read_text() for file in files)
            for name in [span for span in spans(step) if files and re.fullmatch(r"[\w:]+", span)]:
                self.assertTrue(re.search(rf"\b{name}\b", code), f"{name} is in none of {files}")


if __name__ == "__main__":
    unittest.main()
