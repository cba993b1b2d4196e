"""Writes calls for the benchmark as JSON Lines. Nothing in them is run.

usage: calls.py                 3,000 shell commands of the kinds that coding agents send
       calls.py LANGUAGE BYTES  one call of about that size
"""

import json
import random
import sys

PYTHON = """import os
from app.{word} import load

def test_{word}_{n}(folder):
    with open(os.path.join(folder, "{word}.txt")) as file:
        rows = [line.split(",") for line in file if line.strip()]
    assert load(rows, limit={n}) == len(rows), f"got {{rows!r}}"
"""

PROGRAMS = {
    "bash": 'for f in src/{word}{n}/*.py; do grep -n "{word}" "$f" | head -{n} >>out.txt; done\n',
    "python": PYTHON,
    "javascript": 'function {word}{n}(a) {{ return require("fs").readFileSync(`src/${{a}}.json`).length + {n}; }}\n',
    "sql": "SELECT a.id, count(*) FROM {word} a JOIN b ON a.id = b.id WHERE a.name = 'x{n}' GROUP BY 1;\n",
}

COMMANDS = [
    "grep -rn 'def {word}' src/ --include='*.py' | head -{n}",
    "sed -n '{n},+80p' src/app/{word}.py",
    "cd src && python -m pytest tests/test_{word}.py -x -q 2>&1 | tail -{n}",
    "git diff HEAD~1 -- src/{word}.py && git status --short",
    "find . -name '*{word}*' -not -path './.git/*' | xargs wc -l",
    "cat <<'EOF' >repro_{n}.py\n" + PYTHON + "EOF\npython repro_{n}.py",
    "python - <<'EOF'\n" + PYTHON + "EOF",
    "npm run build -- --filter {word} && ls -la dist/",
    PROGRAMS["bash"],
]


def fill(template: str, chance: random.Random) -> str:
    return template.format(word=chance.choice(["parser", "models", "cache", "views"]), n=chance.randrange(1, 500))


def main() -> None:
    chance = random.Random(1)
    if len(sys.argv) == 1:
        for _ in range(3000):
            print(json.dumps({"tool": "bash", "args": {"command": fill(chance.choice(COMMANDS), chance)}}))
        return
    language, size = sys.argv[1], int(sys.argv[2])
    count = size // len(fill(PROGRAMS[language], chance))
    program = "".join(fill(PROGRAMS[language], chance) for _ in range(count))
    argument = {"bash": "command", "sql": "query"}.get(language, "code")
    print(json.dumps({"tool": language, "args": {argument: program}}))


if __name__ == "__main__":
    main()
