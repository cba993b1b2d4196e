"""Times builds with a lived-in home, inside the sandbox and outside. It exits with 1 if a target is missed.

A first build is that of a fresh checkout, with the user's cache warm and the project's empty. The second follows it in
a new run. Go and cargo build generated libraries; pnpm installs real packages from the registry that the user has set.

usage: builds.py BLASTWALL [OPTION OF EXEC...]
BENCH_SECONDS sets the time for each tool, and BENCH_JOBS chooses among go, cargo and pnpm.
"""

import functools
import hashlib
import http.server
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

SECONDS_FOR_A_TOOL = float(os.environ.get("BENCH_SECONDS", 25))
CHOSEN_TOOLS = os.environ.get("BENCH_JOBS", "go cargo pnpm").split()
USERS_ENVIRONMENT = dict(os.environ)
TOOLCHAINS = Path(__file__).resolve().parents[1] / ".cache/toolchains/node/node_modules/.bin"
FEWEST_PAIRS = 3
LIBRARIES = [f"part{number}" for number in range(6)]
FACTOR, ALLOWANCE = 1.2, 0.020

GO_TEST = """\
package shop
import ("encoding/json"; "testing"; {imports})
func TestSum(t *testing.T) {{
  json.Valid(nil)
  t.Log({total})
}}
"""


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def make_go(project: Path, site: Path, url: str) -> str:
    functions = "".join(f"func F{number}(x int) int {{ return x*{number} + 1 }}\n" for number in range(200))
    for name in LIBRARIES:
        versions = site / f"lib.example/{name}/@v"
        write(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
        write(versions / "v1.0.0.mod", f"module lib.example/{name}\n")
        with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
            archive.writestr(f"lib.example/{name}@v1.0.0/lib.go", f"package {name}\n{functions}")
    write(
        project / "go.mod", "module shop\ngo 1.19\n" + "".join(f"require lib.example/{n} v1.0.0\n" for n in LIBRARIES)
    )
    imports = "; ".join(f'"lib.example/{name}"' for name in LIBRARIES)
    write(project / "shop_test.go", GO_TEST.format(imports=imports, total="+".join(f"{n}.F1(2)" for n in LIBRARIES)))
    fetching = os.environ | {"GOPROXY": url, "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    subprocess.run(["go", "mod", "tidy"], cwd=project, env=fetching, check=True, stderr=subprocess.DEVNULL)
    return "go test ./..."


def make_cargo(project: Path, site: Path, url: str) -> str:
    functions = "".join(f"pub fn f{number}(x: u64) -> u64 {{ x * {number} + 1 }}\n" for number in range(200))
    write(site / "config.json", json.dumps({"dl": f"{url}/{{crate}}.crate"}))
    for name in LIBRARIES:
        write(site / name / "Cargo.toml", f'[package]\nname = "{name}"\nversion = "1.0.0"\n')
        write(site / name / "src/lib.rs", functions)
        with tarfile.open(site / f"{name}.crate", "w:gz") as archive:
            archive.add(site / name, f"{name}-1.0.0")
        checksum = hashlib.sha256((site / f"{name}.crate").read_bytes()).hexdigest()
        entry = {"name": name, "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}, "yanked": False}
        write(site / name[:2] / name[2:4] / name, json.dumps(entry))
    mirror = f'[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+{url}/"\n'
    write(project / ".cargo/config.toml", mirror)
    needs = "".join(f'{name} = "1"\n' for name in LIBRARIES)
    write(
        project / "Cargo.toml",
        f'[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n{needs}',
    )
    total = " + ".join(f"{name}::f1(2)" for name in LIBRARIES)
    write(project / "src/main.rs", f'fn main() {{ println!("{{}}", {total}); }}\n')
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=project, check=True)
    return "cargo build --offline --quiet"


def make_pnpm(project: Path, _site: Path, _url: str) -> str:
    needs = {"eslint": "9", "typescript": "5", "express": "4"}
    write(project / "package.json", json.dumps({"name": "shop", "private": True, "dependencies": needs}))
    home = Path.home()
    folders = [f"--store-dir={home}/.local/share/pnpm/store", f"--config.cache-dir={home}/.cache/pnpm"]
    fetching = USERS_ENVIRONMENT | {"PATH": os.environ["PATH"]}
    subprocess.run(["pnpm", "install", "--silent", "--ignore-scripts", *folders], cwd=project, env=fetching, check=True)
    shutil.rmtree(project / "node_modules")
    registry = subprocess.check_output(["pnpm", "config", "get", "registry"], env=fetching, text=True).strip()
    return f"pnpm install --offline --frozen-lockfile --ignore-scripts --silent --registry={registry}"


def time_two_builds(command: list[str], original: Path, state: Path) -> list[float]:
    """Making the checkout, and writing it to the disk, aren't timed."""
    project = original.with_name("project")
    shutil.copytree(original, project)
    if (project / "go.mod").exists():
        # Go has no build folder. Without this the user's cache would hold the test's result.
        write(project / "shop.go", f"package shop\nconst Edition = {time.time_ns()}\n")
    subprocess.run(["sync", "--file-system", project], check=True)
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - started)
    for folder in (project, state / "history", state / "caches-1"):
        subprocess.run(["chmod", "-Rf", "u+rwX", folder], check=False)
        shutil.rmtree(folder, ignore_errors=True)
    return seconds


def measure(tool: str, make: Callable[[Path, Path, str], str], sandbox: list[str], url: str) -> bool:
    if not shutil.which(tool):
        print(f"{tool} is not installed, so its builds are not measured")
        return False
    home = Path.home()
    original, state = home / tool.upper() / "original", home / ".local/state/blastwall"
    script = make(original, home.with_name("site"), url)
    commands = {"inside": [*sandbox, "--", "sh", "-c", script], "outside": ["sh", "-c", script]}
    time_two_builds(commands["outside"], original, state)
    times: dict[str, list[list[float]]] = {side: [] for side in commands}
    order = list(commands)
    deadline = time.monotonic() + SECONDS_FOR_A_TOOL
    while time.monotonic() < deadline or len(times["inside"]) < FEWEST_PAIRS:
        order.reverse()
        for side in order:
            times[side].append(time_two_builds(commands[side], original, state))

    is_met = True
    for index, name in enumerate(("a first build with the user's cache", "a second build in a new run")):
        inside, outside = (statistics.median(both[index] for both in times[side]) for side in commands)
        most = FACTOR * outside + ALLOWANCE
        is_met &= inside <= most
        print(
            f"{f'{tool}, {name}':44} {inside * 1000:7.0f} ms   at most {most * 1000:<5.0f}"
            f"{'ok' if inside <= most else 'MISSED':7}{len(times['inside'])} pairs, "
            f"{outside * 1000:.0f} ms outside, {inside / outside:.2f} x",
            flush=True,
        )
    return is_met


def main(blastwall: str, *options: str) -> int:
    sandbox = [os.path.abspath(blastwall), "exec", *options]
    rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        handler = functools.partial(Quiet, directory=f"{scratch}/site")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.mkdir(f"{scratch}/home")
        os.environ.clear()
        os.environ.update(PATH=f"{USERS_ENVIRONMENT['PATH']}:{TOOLCHAINS}", HOME=f"{scratch}/home", RUSTUP_HOME=rustup)
        tools = {"go": make_go, "cargo": make_cargo, "pnpm": make_pnpm}
        met = [measure(tool, tools[tool], sandbox, f"http://127.0.0.1:{server.server_port}") for tool in CHOSEN_TOOLS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
